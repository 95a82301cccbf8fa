package folded

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// Austin writes a line for each sample. It looks like folded stacks, but starts with the process
// and the thread, and ends in microseconds or bytes, as the header's mode says:
//
//	# mode: wall
//	P41;T0:41;app.py:<module>:9;app.py:hot:4 10100

func isAustinHeader(line []byte) bool {
	mode, found := bytes.CutPrefix(line, []byte("# mode: "))
	_, known := austinModes[string(mode)]
	return found && known || bytes.HasPrefix(line, []byte("# austin: "))
}

func isAustin(data []byte) (headed bool) {
	for _, line := range formats.Lines(data) {
		if bytes.HasPrefix(line, []byte("# austin: ")) {
			return true
		} else if !isComment(line) {
			_, _, ok := cutThread(line)
			return headed && ok
		}
		headed = headed || isAustinHeader(line)
	}
	return false
}

// An austinMode is what the numbers at the end of a line mean. The last type is the default.
type austinMode struct {
	kind    store.Kind
	numbers int
	types   []store.ValueType
	values  func(n []int64) []int64
}

var (
	austinCPU       = store.ValueType{Name: "cpu", Unit: "microseconds"}
	austinWall      = store.ValueType{Name: "wall", Unit: "microseconds"}
	austinFreed     = store.ValueType{Name: "freed_space", Unit: "bytes"}
	austinAllocated = store.ValueType{Name: "alloc_space", Unit: "bytes"}

	austinModes = map[string]austinMode{
		"wall":   {store.Wall, 1, []store.ValueType{austinWall}, func(n []int64) []int64 { return n }},
		"cpu":    {store.CPU, 1, []store.ValueType{austinCPU}, func(n []int64) []int64 { return n }},
		"memory": {store.Heap, 1, []store.ValueType{austinFreed, austinAllocated}, func(n []int64) []int64 { return []int64{max(-n[0], 0), max(n[0], 0)} }},
		// The time, 1 if the thread was idle, and the change in memory.
		"full": {store.Wall, 3, []store.ValueType{austinFreed, austinAllocated, austinCPU, austinWall}, func(n []int64) []int64 {
			return []int64{max(-n[2], 0), max(n[2], 0), n[0] * (1 - min(max(n[1], 0), 1)), n[0]}
		}},
	}
)

type austinReader struct {
	stackReader
	profile store.Profile
	mode    string

	rows    map[austinRow]int // positions of samples
	paths   []formats.Path
	lines   int
	skipped formats.OddLines
}

type austinRow struct {
	thread string
	path   formats.Path
}

func parseAustin(data []byte, from formats.Source) (formats.Content, error) {
	r := austinReader{stackReader: newStackReader(from), profile: store.Profile{Time: from.Time}, rows: map[austinRow]int{}}
	for number, line := range formats.Lines(data) {
		if err := r.line(number, line); err != nil {
			return formats.Content{}, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if r.lines == 0 {
		return formats.Content{}, errors.New("the output of Austin holds no samples")
	}
	stacks := r.tree.Stacks(r.frames.Parse(parseFrame))
	for i, path := range r.paths {
		r.profile.Samples[i].Stack = stacks.Of(path)
	}
	return formats.Content{Profile: &r.profile, Warnings: r.skipped.Warning("skipped %s of no sample")}, r.skipped.CheckFew(r.lines)
}

func (r *austinReader) line(number int, line []byte) error {
	if isComment(line) {
		return r.header(line)
	}
	mode, known := austinModes[r.mode]
	thread, rest, isSample := cutThread(line)
	if isSample && !known {
		return errors.New(`no line such as "# mode: wall" comes before it, to say what Austin measured`)
	}
	blank := bytes.LastIndexAny(rest, " \t")
	numbers := parseNumbers(rest[blank+1:])
	if !isSample || blank < 0 || len(numbers) != mode.numbers {
		r.skipped.Add(number, line)
		return nil
	}
	r.lines++
	path, err := r.stack(bytes.TrimRight(rest[:blank], " \t"))
	if err != nil {
		return err
	}
	sample, err := r.sample(austinRow{string(thread), path})
	for i, v := range append([]int64{1}, mode.values(numbers)...) {
		err = cmp.Or(err, tally.Add(&sample.Values[i], v))
	}
	return err
}

func (r *austinReader) header(line []byte) error {
	key, value, _ := bytes.Cut(bytes.TrimLeft(line, "# "), []byte(": "))
	microseconds, _ := strconv.ParseUint(string(value), 10, 50)
	switch mode, known := austinModes[string(value)]; string(key) {
	case "mode":
		if !known || r.mode != "" && r.mode != string(value) {
			return fmt.Errorf("the mode %.40q of Austin is unknown, or differs from the one before it", value)
		}
		r.mode, r.profile.Kind, r.profile.Types = string(value), mode.kind, append(formats.Counted(), mode.types...)
	case "interval":
		r.profile.PeriodType, r.profile.Period = austinWall, int64(microseconds)
	case "duration":
		r.profile.Duration += time.Duration(microseconds) * time.Microsecond
	}
	return nil
}

// sample returns the sum of a thread's samples with one stack. The IDs are labels and not frames,
// since they differ in every run.
func (r *austinReader) sample(row austinRow) (_ *store.Sample, err error) {
	i, known := r.rows[row]
	if !known {
		i, r.rows[row], r.paths = len(r.paths), len(r.paths), append(r.paths, row.path)
		pid, thread, _ := bytes.Cut([]byte(row.thread[1:]), []byte(";T"))
		r.profile.Samples = append(r.profile.Samples, store.Sample{
			Values: make([]int64, len(r.profile.Types)), Labels: []store.Label{{Key: "pid", Value: string(pid)}, {Key: "thread", Value: string(thread)}},
		})
		err = cmp.Or(formats.Within(i+1, formats.MaxEntries, "stacks of threads"), r.tree.Budget.Entries(1))
	}
	return &r.profile.Samples[i], err
}

// cutThread cuts "P41;T0:41" off a line.
func cutThread(line []byte) (thread, rest []byte, ok bool) {
	afterPID := bytes.TrimLeft(bytes.TrimPrefix(line, []byte("P")), "0123456789")
	id, found := bytes.CutPrefix(afterPID, []byte(";T"))
	rest = bytes.TrimLeft(id, "0123456789abcdefx:")
	return line[:len(line)-len(rest)], rest, found && line[0] == 'P' && len(rest) > 0 && len(rest) < len(id)
}

// parseNumbers reads "12" or "12,0,-4096", and returns nil for anything else.
func parseNumbers(text []byte) (numbers []int64) {
	for digits := range bytes.SplitSeq(text, []byte(",")) {
		n, err := strconv.ParseInt(string(digits), 10, 63)
		if err != nil || len(numbers) == 3 {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

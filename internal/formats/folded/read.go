package folded

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// linesToRecognise is how far Recognise looks, apart from comments and blank lines.
const linesToRecognise = 1000

// Recognise reports whether data is a text that is mostly stacks with counts. A few that have
// several frames make up for whatever else a profiler printed around them.
func Recognise(data []byte) bool {
	var seen, score int
	for _, line := range formats.Lines(data) {
		if isComment(line) {
			continue
		}
		if bytes.IndexByte(line, 0) >= 0 && score <= 0 {
			return false
		}
		switch stack, _, ok := split(line); {
		case !ok:
			score--
		case bytes.IndexByte(stack, ';') >= 0:
			score += 8
		default:
			score++
		}
		if seen++; seen == linesToRecognise {
			break
		}
	}
	return score > 0
}

// Parse reads folded stacks as one CPU profile of the type samples/count. Lines that are no
// stack are left out, with a warning; it is an error if there are only such lines.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	r := reader{stackReader: stackReader{tree: formats.NewCallTree(formats.MaxPaths, 0), frames: formats.FrameTexts{Inlining: ";", Budget: from.Budget}}}
	r.tree.Budget = from.Budget
	for number, line := range formats.Lines(data) {
		if err := r.line(number, line); err != nil {
			return formats.Content{}, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if r.stacks == 0 {
		return formats.Content{}, errors.New(`no line is a stack and a count, such as "main;work 12"`)
	}
	warnings := slices.Concat(r.skipped.Warning("skipped %s with no stack and count"), r.rounded.Warning("rounded the count of %s to a whole number"))
	if r.twoCounts == r.stacks && r.stacks > 1 {
		warnings = append(warnings, "every line ends in two numbers, as those of difffolded.pl do; the first was taken as part of a name")
	}
	return formats.Content{Warnings: warnings, Profile: &store.Profile{
		Kind: store.CPU, Time: from.Time, Types: formats.Counted(), Samples: r.samples(),
	}}, nil
}

type reader struct {
	stackReader
	counts []int64 // by path
	total  int64

	skipped, rounded  formats.OddLines
	stacks, twoCounts int // lines
}

func (r *reader) line(number int, line []byte) error {
	if isComment(line) {
		return nil
	}
	text, digits, ok := split(line)
	if !ok {
		r.skipped.Add(number, line)
		return nil
	}
	count, exact, err := parseCount(string(digits))
	if err != nil {
		return err
	}
	if !exact {
		r.rounded.Add(number, digits)
	}
	if _, _, again := split(text); again {
		r.twoCounts++
	}
	r.stacks++
	path, err := r.stack(text)
	if err != nil {
		return err
	}
	if err := tally.Add(&r.total, count); err != nil {
		return err
	}
	if missing := int(path) + 1 - len(r.counts); missing > 0 {
		r.counts = append(r.counts, make([]int64, missing)...)
	}
	return tally.Add(&r.counts[path], count)
}

func (r *reader) samples() (samples []store.Sample) {
	stacks := r.tree.Stacks(r.frames.Parse(parseFrame))
	for path, count := range r.counts {
		if count != 0 {
			samples = append(samples, store.Sample{Stack: stacks.Of(formats.Path(path)), Values: r.counts[path : path+1 : path+1]})
		}
	}
	return samples
}

// isComment is also true of a blank line.
func isComment(line []byte) bool {
	line = bytes.TrimLeft(line, " \t")
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("//"))
}

// split cuts a line at its last space or tab, if a number follows. The stack may be empty, as
// py-spy writes it for a thread with no Python frame.
func split(line []byte) (stack, count []byte, ok bool) {
	if n := len(line); n > 2 && line[0] == '"' && line[n-1] == '"' { // a database printed it as CSV
		line = bytes.ReplaceAll(line[1:n-1], []byte(`""`), []byte(`"`))
	}
	i := bytes.LastIndexAny(line, " \t")
	if i < 0 || !isNumber(line[i+1:]) {
		return nil, nil, false
	}
	return bytes.Trim(line[:i], " \t"), line[i+1:], true
}

// isNumber accepts 12, -12, 1.5 and 1.2e+06, and not the "inf" or "0x1f" that may end a name.
func isNumber(text []byte) bool {
	switch {
	case len(text) == 0 || len(bytes.TrimLeft(text, "0123456789+-.eE")) > 0:
		return false
	case len(bytes.TrimLeft(text, "0123456789")) == 0:
		return true
	}
	_, err := strconv.ParseFloat(string(text), 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

// parseCount reads what isNumber accepts.
func parseCount(text string) (count int64, exact bool, err error) {
	if count, err = strconv.ParseInt(text, 10, 64); err == nil {
		return count, true, nil
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range, it is infinite
	if math.Abs(f) >= 1<<63 {
		return 0, false, fmt.Errorf("the count %.40s: %w", text, store.ErrOverflow)
	}
	return int64(math.Round(f)), f == math.Round(f), nil
}

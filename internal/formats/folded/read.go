package folded

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// Parse reads folded stacks as one CPU profile of the type samples/count, or Austin's output as its
// header says. Lines that are no stack are left out, with a warning; it is an error if most are.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	if isAustin(data) {
		return parseAustin(data, from)
	}
	r := reader{stackReader: newStackReader(from)}
	for number, line := range formats.Lines(data) {
		if err := r.line(number, line); err != nil {
			return formats.Content{}, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if r.stacks == r.tableRows {
		return formats.Content{}, errors.New(`no line is a stack and a count, such as "main;work 12"`)
	}
	if err := r.skipped.CheckFew(r.stacks - 2*r.tableRows); err != nil {
		return formats.Content{}, err
	}
	warnings := r.skipped.Warning("skipped %s with no stack and count")
	if r.twoCounts == r.stacks && r.stacks > 1 {
		warnings = append(warnings, "every line ends in two numbers, as those of difffolded.pl do; the first was taken as part of a name")
	} else if r.phrases == r.stacks && r.stacks > 1 {
		warnings = append(warnings, "every line is several words and a number, with no ; between frames; if this is a log, it is no profile")
	}
	p := &store.Profile{Kind: store.CPU, Time: from.Time, Types: formats.Counted()}
	r.addSamples(p)
	return formats.Content{Warnings: warnings, Profile: p}, nil
}

type reader struct {
	stackReader
	counts    []int64   // by path
	fractions []float64 // what rounding has taken from each
	total     int64

	skipped                               formats.OddLines
	stacks, twoCounts, tableRows, phrases int // lines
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
	count, fraction, err := parseCount(string(digits))
	if err != nil {
		return err
	}
	if isTableRow(line, text) {
		r.tableRows++
	}
	if _, _, again := split(text); again {
		r.twoCounts++
	}
	if bytes.IndexByte(text, ';') < 0 && bytes.Count(text, []byte(" ")) >= 2 {
		r.phrases++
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
		r.counts, r.fractions = append(r.counts, make([]int64, missing)...), append(r.fractions, make([]float64, missing)...)
	}
	r.fractions[path] += fraction
	return tally.Add(&r.counts[path], count)
}

func (r *reader) addSamples(p *store.Profile) {
	stacks := r.tree.Stacks(r.frames.Parse(parseFrame))
	unit, scale := fineUnit(r.counts, r.fractions)
	if unit != "" {
		p.Types = append(p.Types, store.ValueType{Name: weightType, Unit: unit})
	}
	var owed float64 // by rounding, so that the total is right
	for path, count := range r.counts {
		owed += r.fractions[path]
		rounded := math.Round(owed)
		owed, r.counts[path] = owed-rounded, count+int64(rounded)
		values := r.counts[path : path+1 : path+1]
		if unit != "" {
			values = append(values, int64(math.Round((float64(count)+r.fractions[path])*scale)))
		}
		if values[0] != 0 || values[len(values)-1] != 0 {
			p.Samples = append(p.Samples, store.Sample{Stack: stacks.Of(formats.Path(path)), Values: values})
		}
	}
}

// isComment is also true of a blank line, and of the messages that py-spy prints around its stacks.
func isComment(line []byte) bool {
	line = bytes.TrimLeft(line, " \t")
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("//")) || bytes.HasPrefix(line, []byte("py-spy> "))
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
func parseCount(text string) (count int64, fraction float64, err error) {
	if count, err = strconv.ParseInt(text, 10, 64); err == nil {
		return count, 0, nil
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range, it is infinite
	if math.Abs(f) >= 1<<63 {
		return 0, 0, fmt.Errorf("the count %.40s: %w", text, store.ErrOverflow)
	}
	return int64(math.Round(f)), f - math.Round(f), nil
}

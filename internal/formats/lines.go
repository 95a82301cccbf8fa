package formats

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/dustin/go-humanize/english"
)

// Lines yields the lines of a text and their numbers. A line ends in LF, CRLF or CR. It loses
// its trailing blanks, and the byte-order mark that it has where files were joined.
func Lines(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		number := 0
		for whole := range bytes.Lines(text) {
			rest := trimEnd(whole, '\r', '\n')
			for more := true; more; {
				var line []byte
				line, rest, more = bytes.Cut(rest, []byte("\r"))
				if number++; !yield(number, trimEnd(bytes.TrimPrefix(line, []byte("\ufeff")), ' ', '\t')) {
					return
				}
			}
		}
	}
}

// Tidy returns a text as [Lines] sees it, for a library that is stricter. A last line that was left
// open stays so.
func Tidy(text []byte) []byte {
	tidy := make([]byte, 0, len(text)+1)
	for _, line := range Lines(text) {
		tidy = append(append(tidy, line...), '\n')
	}
	if len(trimEnd(text, '\r', '\n')) == len(text) {
		return bytes.TrimSuffix(tidy, []byte("\n"))
	}
	return tidy
}

// trimEnd spares each line the set that bytes.TrimRight builds.
func trimEnd(text []byte, a, b byte) []byte {
	for n := len(text); n > 0 && (text[n-1] == a || text[n-1] == b); n-- {
		text = text[:n-1]
	}
	return text
}

// OddLines counts the lines of a text that have the same thing wrong with them.
type OddLines struct {
	count, first int
	example      string
}

// Add counts a line.
func (o *OddLines) Add(number int, line []byte) {
	if o.count++; o.count == 1 {
		o.first, o.example = number, fmt.Sprintf("%.60q", line)
	}
}

// CheckFew returns an error if these lines were skipped, and outnumber those that were read.
func (o *OddLines) CheckFew(read int) error {
	if o.count <= read {
		return nil
	}
	return fmt.Errorf("most of the text cannot be read: %s", o.Warning(fmt.Sprintf("%%s against %d", read))[0])
}

// Warning returns no warning or one. format has a %s for "3 lines".
func (o *OddLines) Warning(format string) []string {
	if o.count == 0 {
		return nil
	}
	where := "line"
	if o.count > 1 {
		where = "the first is line"
	}
	return []string{fmt.Sprintf("%s (%s %d: %s)", fmt.Sprintf(format, english.Plural(o.count, "line", "")), where, o.first, o.example)}
}

package render

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// Listing prints the lines of each function.
func (s Screen) Listing(l *analysis.Listing) error {
	s.Say("%s", term.Clean(Total(l.Measure, l.Total)))
	value := func(v int64) string {
		if v == 0 {
			return ""
		}
		return Value(l.Measure, v)
	}
	for _, f := range l.Functions {
		s.Say("\n%s in %s", term.Clean(f.Name), term.Clean(cmp.Or(f.File, "an unknown file")))
		s.Say("%s self and %s total, which is %s", Value(l.Measure, f.Self), Value(l.Measure, f.Total), term.Percent(f.Total, l.Total))
		table := term.NewTable(">SELF", ">TOTAL", ">LINE", "")
		for i, line := range f.Lines {
			if i > 0 && line.Text != "" && line.Line > f.Lines[i-1].Line+1 {
				table.Add("", "", "…", "")
			}
			number := "?"
			if line.Line > 0 {
				number = strconv.FormatInt(line.Line, 10)
			}
			table.Add(value(line.Self), value(line.Total), number, strings.ReplaceAll(line.Text, "\t", "    "))
		}
		if err := table.Print(s); err != nil {
			return err
		}
	}
	return nil
}

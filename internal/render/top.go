package render

import (
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// Top prints the table of a Top that was cut from so many rows, each of which is a thing such as "function".
func (s Screen) Top(top *analysis.Top, rows int, thing string) error {
	s.Say("%s; top %d of %s", term.Clean(Total(top.Measure, top.Total)), len(top.Functions), term.Count(rows, thing))
	table := term.NewTable(">SELF", ">SELF%", ">TOTAL", ">TOTAL%", strings.ToUpper(thing))
	table.Fit(s.Columns)
	for _, f := range top.Functions {
		table.Add(Value(top.Measure, f.Self), term.Percent(f.Self, top.Total), Value(top.Measure, f.Total), term.Percent(f.Total, top.Total), f.Name)
	}
	return table.Print(s)
}

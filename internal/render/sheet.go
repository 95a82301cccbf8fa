package render

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/term"
)

// A Sheet is a report in words. A terminal and the web page each lay it out in their own way.
type Sheet struct {
	Sections []Section
	Style
}

// A Style words what depends on where a Sheet is read.
type Style struct {
	Time     func(time.Time) string
	Function func(name string) string // for a cell that holds only that
}

// A Section is a part of a Sheet. Its first item is its heading, unless that is indented.
type Section struct {
	Topic string `json:"topic,omitempty"` // lets the page add pictures and links
	Items []Item `json:"items"`
}

// An Item is a sentence or a table.
type Item struct {
	Text  string     `json:"text,omitempty"`
	Rows  [][]string `json:"rows,omitempty"`
	Right int        `json:"right,omitempty"` // the number of first columns that are aligned to the right
}

// Begin starts a section.
func (s *Sheet) Begin(topic string) {
	s.Sections = append(s.Sections, Section{Topic: topic, Items: []Item{}})
}

// Line adds a sentence to the last section. It may quote stored text.
func (s *Sheet) Line(format string, args ...any) { s.add(Item{Text: fmt.Sprintf(format, args...)}) }

// Rows adds a table to the last section.
func (s *Sheet) Rows(right int, rows [][]string) {
	if len(rows) > 0 {
		s.add(Item{Rows: rows, Right: right})
	}
}

func (s *Sheet) add(item Item) {
	if len(s.Sections) == 0 {
		s.Begin("")
	}
	last := &s.Sections[len(s.Sections)-1]
	last.Items = append(last.Items, item)
}

// A Layout says how a terminal shows a Sheet.
type Layout struct {
	Columns   int // 0 for any number
	NameWidth int // the most that a column is padded to
	CellWidth int // from which a cell is cut, or 0
}

// Print writes the sheet for a terminal.
func (s *Sheet) Print(w io.Writer, l Layout) error {
	out := bufio.NewWriter(w)
	for i, section := range s.Sections {
		if i > 0 {
			fmt.Fprintln(out)
		}
		for _, item := range section.Items {
			if item.Rows == nil {
				Screen{out, l.Columns}.Explain("%s", item.Text)
			} else if err := item.table(l).Print(out); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

func (item Item) table(l Layout) *term.Table {
	table := term.NewTable()
	table.AlignRight(item.Right + 1)
	table.LimitWidth(l.NameWidth)
	table.Fold(l.Columns)
	for _, row := range item.Rows {
		indented := slices.Concat([]string{""}, row)
		for i, cell := range indented {
			if runes := []rune(cell); l.CellWidth > 0 && len(runes) > l.CellWidth {
				indented[i] = string(runes[:l.CellWidth-1]) + "…"
			}
		}
		table.Add(indented...)
	}
	return table
}

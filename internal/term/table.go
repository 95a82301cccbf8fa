package term

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// A Table aligns rows of cells. Every cell is cleaned.
type Table struct {
	right  []bool
	rows   [][]string
	widths []int
	widest int  // the most that a column is padded to, or 0
	fit    int  // the columns that a row should fit, or 0
	fold   bool // the last column is wrapped to fit, and not shortened
}

// NewTable returns a table with a row of headings. One that starts with ">" is that of a
// column aligned to the right. With no headings, every column is aligned to the left.
func NewTable(headings ...string) *Table {
	t := &Table{right: make([]bool, len(headings))}
	row := make([]string, len(headings))
	for i, heading := range headings {
		row[i], t.right[i] = strings.CutPrefix(heading, ">")
	}
	if len(row) > 0 {
		t.Add(row...)
	}
	return t
}

// Add appends a row.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Clean(cell)
	}
	t.rows = append(t.rows, row)
}

// AlignRight aligns the first n columns of a table with no headings to the right.
func (t *Table) AlignRight(n int) { t.right = slices.Repeat([]bool{true}, n) }

// LimitWidth keeps one long cell from widening a whole column: a cell wider than n pushes
// only the rest of its own row.
func (t *Table) LimitWidth(n int) { t.widest = n }

// Fit has the last column, which holds names, shortened to fit a terminal of so many
// columns. For 0 it stays whole. The branches of a tree before a name are kept.
func (t *Table) Fit(columns int) { t.fit = columns }

// Fold is Fit for a last column of text, of which nothing may be lost. It is wrapped in its
// column or, if that is too narrow to read, below its row.
func (t *Table) Fold(columns int) { t.fit, t.fold = columns, true }

const (
	minName = 16 // the room that a name gets, however narrow the terminal
	minText = 32 // the room that is worth wrapping a text in
)

// last returns the last cell of a row that has taken so many columns.
func (t *Table) last(cell string, taken int) string {
	room := t.fit - taken
	switch {
	case !t.fold:
		name := strings.TrimLeft(cell, " │├└┊")
		branches := cell[:len(cell)-len(name)]
		return branches + Shorten(name, max(room-Width(branches), minName))
	case cell == "" || Width(cell) <= room:
		return cell
	case room < minText:
		return "\n" + Wrap("    "+cell, t.fit)
	}
	return strings.ReplaceAll(Wrap(cell, room), "\n", "\n"+strings.Repeat(" ", taken))
}

// Print writes the rows added since the last Print. Columns never narrow, so a table can be
// printed as it grows.
func (t *Table) Print(w io.Writer) error {
	widths := t.widths
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if width := uniseg.StringWidth(cell); t.widest == 0 || width <= t.widest {
				widths[i] = max(widths[i], width)
			}
		}
	}
	out := bufio.NewWriter(w)
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			if t.fit > 0 && i == len(widths)-1 {
				cell = t.last(cell, Width(line.String()))
			}
			padding := strings.Repeat(" ", max(widths[i]-uniseg.StringWidth(cell), 0))
			if i < len(t.right) && t.right[i] {
				line.WriteString(padding + cell + "  ")
			} else {
				line.WriteString(cell + padding + "  ")
			}
		}
		for part := range strings.SplitSeq(line.String(), "\n") {
			_, _ = out.WriteString(strings.TrimRight(part, " ") + "\n") // Flush reports it
		}
	}
	t.widths, t.rows = widths, t.rows[:0]
	return out.Flush()
}

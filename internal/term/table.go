package term

import (
	"bufio"
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

// A Table aligns rows of cells. Every cell is cleaned.
type Table struct {
	right []bool
	rows  [][]string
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

// Print writes the table.
func (t *Table) Print(w io.Writer) error {
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	out := bufio.NewWriter(w)
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if i < len(t.right) && t.right[i] {
				line.WriteString(padding + cell + "  ")
			} else {
				line.WriteString(cell + padding + "  ")
			}
		}
		_, _ = out.WriteString(strings.TrimRight(line.String(), " ") + "\n") // Flush reports it
	}
	return out.Flush()
}

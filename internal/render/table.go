package render

import "github.com/profstore/profstore/internal/term"

// A Table prints rows of one type in batches, as they come.
type Table[T any] struct {
	layout *term.Table
	cells  func(*T) []string
}

// Print prints more rows, and the headings before the first.
func (t Table[T]) Print(s Screen, rows []T) error {
	t.layout.Fold(s.Columns)
	for i := range rows {
		t.layout.Add(t.cells(&rows[i])...)
	}
	return t.layout.Print(s)
}

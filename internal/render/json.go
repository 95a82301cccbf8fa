package render

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/profstore/profstore/internal/term"
)

// JSONEncoder returns the encoder that every front end writes answers with.
func JSONEncoder(w io.Writer) *json.Encoder {
	e := json.NewEncoder(term.JSONWriter(w))
	e.SetEscapeHTML(false) // C++ names are full of angle brackets
	return e
}

// WriteLines writes rows as one JSON object a line.
func WriteLines[T any](w io.Writer, rows []T) error {
	out := bufio.NewWriter(w)
	lines := JSONEncoder(out)
	for i := range rows {
		if err := lines.Encode(&rows[i]); err != nil {
			return err
		}
	}
	return out.Flush()
}

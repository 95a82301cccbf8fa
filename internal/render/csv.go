package render

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// WriteCSV writes a row for each point. A step with no data has a blank value.
func WriteCSV(w io.Writer, s *analysis.Series) error {
	out := csv.NewWriter(w)
	write := func(when, label, value, unit string) {
		row := []string{when, value, textCell(unit)}
		if s.By != "" {
			row = append(row, textCell(label))
		}
		_ = out.Write(row) // Error reports it
	}
	write("time", s.By, "value", "unit")
	for _, line := range s.Lines {
		for _, p := range line.Points {
			value := strconv.FormatInt(p.Value, 10)
			if p.Empty {
				value = ""
			}
			write(p.Time.Format(time.RFC3339Nano), line.Label, value, s.Unit)
		}
	}
	out.Flush()
	return out.Error()
}

// textCell keeps a spreadsheet from taking text for a formula.
func textCell(s string) string {
	s = term.Clean(s)
	if strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 {
		return "'" + s
	}
	return s
}

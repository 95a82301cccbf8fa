// Package render shows the results of package analysis as tables, charts, CSV and JSON.
package render

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// A Screen is where text for people goes.
type Screen struct {
	io.Writer
	Columns int // 0 if it is no terminal
}

// Say prints a line as it is. It may quote stored text.
func (s Screen) Say(format string, args ...any) {
	fmt.Fprintln(s, term.CleanLines(fmt.Sprintf(format, args...)))
}

// Explain prints a sentence, wrapped to the screen. It may quote stored text.
func (s Screen) Explain(format string, args ...any) {
	fmt.Fprintln(s, term.Wrap(term.Clean(fmt.Sprintf(format, args...)), s.Columns))
}

// Value shows a value in the unit of its measure.
func Value(m analysis.Measure, v int64) string {
	base, factor := store.ValueType{Unit: m.Unit}.Base()
	return term.Value(v, base, factor)
}

// Total describes a total, as in "cpu: 12 s in all".
func Total(m analysis.Measure, total int64) string { return m.Title() + ": " + Amount(m, total) }

// Amount is Total without the title.
func Amount(m analysis.Measure, total int64) string {
	if m.Averaged {
		return Value(m, total) + " on average"
	}
	return Value(m, total) + " in all"
}

// PreciseTime is term.Time to the millisecond.
func PreciseTime(t time.Time) string { return t.Local().Format(time.DateTime + ".000") }

// Labels lists labels by key, as in "host=a version=2".
func Labels(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, " ")
}

// firstOf returns at most so many items.
func firstOf[T any](items []T, most int) []T { return items[:min(most, len(items))] }

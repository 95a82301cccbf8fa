package report

import (
	"cmp"
	"context"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
)

// A SeriesQuestion asks for a value over time.
type SeriesQuestion struct{ SeriesOptions }

// Params implements Question.
func (q *SeriesQuestion) Params() []selection.Param {
	return []selection.Param{
		{Name: "step", Value: selection.Step(&q.Step), Usage: "the `length` of a step, such as 10s or 1h (default: to fit the screen)"},
		{Name: "points", Value: selection.Count(&q.Points, 3), Usage: "without --step, take a round step that makes at most this many points"},
		{Name: "function", Value: selection.Text(&q.Function), Usage: "only the samples that pass through the function of this `name`"},
		{Name: "by", Value: selection.Text(&q.By), Usage: "a series for each value of this `label`, or for each \"session\" or \"name\""},
	}
}

// Answer implements Question.
func (q *SeriesQuestion) Answer(ctx context.Context, src Source) (*Series, error) {
	opts := q.SeriesOptions
	opts.Points = min(cmp.Or(opts.Points, term.Room(80)), maxSteps)
	s, err := NewSeries(ctx, src, opts)
	if s == nil {
		return &Series{Lines: []Line{}, Starts: []Start{}}, err
	}
	if s.By != "" && len(s.Lines) == 1 && s.Lines[0].Label == "" {
		src.Warnf("nothing selected has the label %q", s.By)
	}
	return s, err
}

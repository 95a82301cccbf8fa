package question

import (
	"cmp"
	"context"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
)

// defaultPoints is how many steps a chart of 80 columns has room for.
const defaultPoints = 69

// A Series asks for a value over time.
type Series struct{ analysis.SeriesOptions }

// Params implements Question.
func (q *Series) Params() []selection.Param {
	return append(stepParams(&q.Step, &q.Points), []selection.Param{
		{Name: "function", Value: selection.Text(&q.Function), Usage: "only the samples that pass through the function of this `name`"},
		{Name: "by", Value: selection.Text(&q.By), Usage: "a series for each value of this `label`, or for each \"session\" or \"name\""},
	}...)
}

func stepParams(step *time.Duration, points *int) []selection.Param {
	return []selection.Param{
		{Name: "step", Value: selection.Step(step), Usage: "the `length` of a step, such as 10s or 1h (default: to fit the screen)"},
		{Name: "points", Value: selection.Count(points, 3), Usage: "without --step, take a round step that makes at most this many points"},
	}
}

// Answer implements Question.
func (q *Series) Answer(ctx context.Context, src Source) (*analysis.Series, error) {
	opts := q.SeriesOptions
	opts.Points = min(cmp.Or(opts.Points, defaultPoints), analysis.MaxSteps)
	s, err := analysis.NewSeries(ctx, src.Source, opts)
	if s == nil {
		_, err = WarnOfCaveats(ctx, src.Source, analysis.Measure{}, 0, err)
		return &analysis.Series{Lines: []analysis.Line{}, Starts: []analysis.Start{}}, err
	}
	if s.By != "" && len(s.Lines) == 1 && s.Lines[0].Label == "" {
		src.Warnf("nothing selected has the label %q", s.By)
	}
	if q.Function != "" { // the share that was sampled is of all functions together
		return s, cmp.Or(warnOfEdges(ctx, src.Source, s.Measure), err)
	}
	_, err = WarnOfCaveats(ctx, src.Source, s.Measure, s.Total, err)
	return s, err
}

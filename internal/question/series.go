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
	source, err := src.ForSeries(ctx, opts)
	if err != nil {
		return nil, err
	}
	s, err := analysis.NewSeries(ctx, source, opts)
	if s == nil {
		caveats, err := WarnOfCaveats(ctx, source, analysis.Measure{}, 0, err)
		return &analysis.Series{Lines: []analysis.Line{}, Starts: []analysis.Start{}, Basis: caveats.Basis}, err
	}
	if s.By != "" && len(s.Lines) == 1 && s.Lines[0].Label == "" {
		src.Warnf("nothing selected has the label %q", s.By)
	}
	total := s.Total
	if source.Query.Summaries.Step = s.Step; q.Function != "" {
		total = 0 // the share that was sampled is of all functions together
	}
	caveats, err := WarnOfCaveats(ctx, source, s.Measure, total, err)
	s.Basis = caveats.Basis
	return s, err
}

package question

import (
	"cmp"
	"context"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Latency asks how long requests took, over time.
type Latency struct{ events.LatencyOptions }

// Params implements Question.
func (q *Latency) Params() []selection.Param {
	q.By = events.ByRoute
	return append(append(requestParams(&q.Filter), stepParams(&q.Step, &q.Points)...),
		selection.Param{Name: "exact", Value: selection.Switch(&q.Exact), Usage: "read every record, where past a million summaries would give percentiles within 1%"},
		selection.Param{Name: "by", Value: selection.Text(&q.By), Usage: "a series for each value of this `label` or field, or for each \"route\", \"session\" or \"name\""},
	)
}

// Answer implements Question.
func (q *Latency) Answer(ctx context.Context, src Source) (*events.Latency, error) {
	opts := q.LatencyOptions
	opts.Filter, opts.Points = *src.WithHTTPStatus(q.Filter), min(cmp.Or(opts.Points, defaultPoints), analysis.MaxSteps)
	opts.By = cmp.Or(opts.By, events.ByRoute)
	source := events.ForLatency(ctx, src.Source, &opts)
	basis, err := WarnOfBasis(ctx, source, store.OfMarkers)
	if err != nil {
		return nil, err
	}
	l, err := events.NewLatency(ctx, source, basis, opts)
	if l != nil && l.By != events.ByRoute && len(l.Lines) == 1 && l.Lines[0].Label == "" {
		src.Warnf("nothing selected has the label or field %q", l.By)
	}
	if l != nil && l.By == events.ByRoute && len(l.Lines) == 1 && l.Lines[0].Label == conventions.NoRoute && q.Filter.Name == "" {
		src.Warnf("no request has a route; behind other handlers, use recorder.MiddlewareWithRoutes(handler, recorder.RoutesOf(mux))")
	}
	return l, err
}

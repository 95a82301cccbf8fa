package querier

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"connectrpc.com/connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

// A stepped request asks for values over time.
type stepped interface {
	typed
	GetStep() float64
	GetGroupBy() []string
	GetLimit() int64
}

const maxStep = 10 * 365 * 24 * time.Hour

// A timeline is a stepped request, resolved. Its points lie a whole number of
// steps from its start, and the one at t covers (t-step, t].
type timeline struct {
	selection
	analysis.Split
	step  time.Duration
	limit int
}

// timeline resolves a request. The error is store.ErrNoData if no session is selected.
func (s *service) timeline(ctx context.Context, r stepped) (t timeline, err error) {
	milliseconds := r.GetStep() * 1000
	if inRange := milliseconds >= 1 && milliseconds <= float64(maxStep.Milliseconds()); !inRange {
		return t, invalid("the step %v: give seconds, from 0.001 to ten years", r.GetStep())
	}
	if r.GetLimit() < 0 {
		return t, invalid("the limit %d: it is negative", r.GetLimit())
	}
	t.step, t.limit = time.Duration(math.Round(milliseconds))*time.Millisecond, int(min(r.GetLimit(), math.MaxInt32))
	if t.Keys, err = labelNames(r.GetGroupBy()); err != nil {
		return t, err
	}
	t.selection, err = s.selection(ctx, r, ids{})
	t.Labels = t.labelsOf
	return t, err
}

// top returns the series with the largest totals, or else all as they are if limit is 0.
func top[S comparable](all []S, totals map[S]float64, limit int) []S {
	if limit == 0 {
		return all
	}
	slices.SortStableFunc(all, func(a, b S) int { return cmp.Compare(totals[b], totals[a]) })
	return all[:min(limit, len(all))]
}

func (s *service) SelectSeries(ctx context.Context, r *connect.Request[querierv1.SelectSeriesRequest]) (*connect.Response[querierv1.SelectSeriesResponse], error) {
	if r.Msg.ExemplarType == typesv1.ExemplarType_EXEMPLAR_TYPE_SPAN {
		return nil, fail(connect.CodeUnimplemented, "only a heatmap has exemplars of spans")
	}
	var lines []analysis.GroupLine
	t, err := s.timeline(ctx, r.Msg)
	if err == nil {
		t.At = callSite(r.Msg.StackTraceSelector)
		err = t.use(ctx, summariesFor(r.Msg))
	}
	if err == nil {
		lines, err = t.Series(ctx, t.Source, t.Query.Since.Add(1), t.step) // a step there includes its start, and here its end
	}
	if err := s.failure(ctx, err); err != nil {
		return nil, err
	}
	var all []*typesv1.Series
	totals := map[*typesv1.Series]float64{}
	for _, line := range lines {
		series := &typesv1.Series{Labels: labelPairs(t.Keys, line.Values)}
		for _, p := range line.Points {
			point := &typesv1.Point{Timestamp: p.Start.Add(t.step - 1).UnixMilli(), Value: float64(p.Value)}
			if r.Msg.GetAggregation() == typesv1.TimeSeriesAggregationType_TIME_SERIES_AGGREGATION_TYPE_AVERAGE {
				point.Value /= float64(p.Readings)
			}
			if r.Msg.ExemplarType == typesv1.ExemplarType_EXEMPLAR_TYPE_INDIVIDUAL && p.Peak.Value != 0 {
				point.Exemplars = []*typesv1.Exemplar{exemplar(p.Peak)}
			}
			series.Points, totals[series] = append(series.Points, point), totals[series]+point.Value
		}
		all = append(all, series)
	}
	return connect.NewResponse(&querierv1.SelectSeriesResponse{Series: top(all, totals, t.limit)}), nil
}

// summariesFor returns those that can answer a request for series.
func summariesFor(r *querierv1.SelectSeriesRequest) store.Summaries {
	average := r.GetAggregation() == typesv1.TimeSeriesAggregationType_TIME_SERIES_AGGREGATION_TYPE_AVERAGE
	switch {
	case len(callSite(r.StackTraceSelector)) > 0:
		return store.Summaries{}
	case r.ExemplarType == typesv1.ExemplarType_EXEMPLAR_TYPE_INDIVIDUAL || average: // which take single profiles
		return store.Summaries{Use: store.WhereEvicted, By: r.GroupBy}
	}
	return store.Summaries{Use: store.WhereFaster, By: r.GroupBy}
}

func exemplar(r analysis.Reading) *typesv1.Exemplar {
	return &typesv1.Exemplar{Timestamp: r.Time.UnixMilli(), ProfileId: profileID(r), Value: r.Value}
}

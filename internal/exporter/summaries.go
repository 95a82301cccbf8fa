package exporter

import (
	"context"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/store"
)

// adviseSummaries says so if they would fill a gap of the export.
func (r Request) adviseSummaries(b analysis.Basis) {
	if !r.UsesSummaries() && r.Filter.KeepsAll() && slices.ContainsFunc(b.Missing, func(g analysis.Gap) bool { return g.Cause.GapCause == store.Unanswerable }) {
		r.Warnf("--summaries adds what summaries have of that time")
	}
}

// warnOfEvictions tells of the evicted profiles and markers of a timeline.
func (r Request) warnOfEvictions(ctx context.Context) error {
	err := r.warnOfEvictedValues(ctx)
	if err == nil {
		_, err = question.WarnOfBasis(ctx, r.Using(store.Summaries{}), store.OfMarkers)
	}
	return err
}

func (r Request) warnOfEvictedValues(ctx context.Context) error {
	b, err := question.WarnOfBasis(ctx, r.Source, store.OfProfiles)
	r.adviseSummaries(b)
	return err
}

// eachTermSample visits the values of one type, from records and summaries alike, as samples at the
// time of their profile or summary. They are of no thread.
func eachTermSample(ctx context.Context, read *analysis.Outcome, view *store.View, q store.Query, visit func(store.TimedSample) error) {
	var sampling *store.Sampling
	analysis.Each(read, view.Terms(ctx, q), func(t *store.Term) error {
		if sampling == nil {
			sampling = &store.Sampling{Kind: t.Kind, Types: []store.ValueType{{Name: t.Type.Name, Unit: t.Type.Unit}}}
		}
		for _, s := range t.Samples {
			timed := store.TimedSample{Sampling: sampling, Time: t.Time, Stack: s.Stack, Labels: s.Labels, Values: slices.Clone(s.Values)}
			timed.Session = t.Session
			if err := visit(timed); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachMarker visits the markers that are left and, if q uses summaries, those that they keep.
func eachMarker(ctx context.Context, read *analysis.Outcome, view *store.View, q store.Query, visit func(store.Marker) error) {
	if q.Summaries.Use != store.NoSummaries {
		analysis.Each(read, view.KeptMarkers(ctx, q), visit)
	}
	q.Summaries = store.Summaries{}
	analysis.Each(read, view.Markers(ctx, q), visit)
}

// eachCounterValue visits the last value of each summary that q uses, and then the other values.
func eachCounterValue(ctx context.Context, read *analysis.Outcome, view *store.View, q store.Query, visit func(store.CounterValue) error) {
	counters := map[store.Counter]*store.Counter{}
	analysis.Each(read, view.CounterStats(ctx, q), func(stats store.CounterStats) error {
		if counters[stats.Counter] == nil {
			counters[stats.Counter] = &stats.Counter
		}
		return visit(store.CounterValue{Origin: store.Origin{Session: stats.Session}, Counter: counters[stats.Counter], Time: stats.End, Value: stats.Last})
	})
	analysis.Each(read, view.Counters(ctx, q), visit)
}

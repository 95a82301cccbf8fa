package question

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Markers asks for markers, or for their summary.
type Markers struct {
	Listing
	Filter events.MarkerFilter
	// Rough lets the summary use summaries wherever that is faster, and so be within 1% in its percentiles.
	Rough bool
}

// Params returns the ways to change the question.
func (q *Markers) Params() []selection.Param {
	return slices.Concat(
		[]selection.Param{{Name: "marker", Value: selection.Text(&q.Filter.Name), Usage: "the markers of this `name`"}},
		markerParams(&q.Filter), q.params("markers", "show the count, p50, p99 and maximum of each type and name"),
	)
}

// List is the Lister of markers, by time.
func (q *Markers) List(ctx context.Context, src Source, emit func([]store.Marker) error) error {
	empty := byTime[store.Marker]{Listing: q.Listing, emit: emit, timeOf: (*store.Marker).Time}
	return listLatest(ctx, src, store.OfMarkers, empty, func(src Source, list *byTime[store.Marker], count func() error) (doubt time.Time) {
		stored := src.View.Markers(ctx, src.Query)
		if q.Follow {
			stored = warnOfDamage(src, src.Store.FollowMarkers(ctx, src.Query))
		}
		var pairing events.Pairing
		analysis.Each(&list.read, stored, func(m store.Marker) error {
			start, paired := pairing.Add(&m)
			if m.Phase == markers.End && !paired && (m.Start.IsZero() || q.Filter.LooksAtStarts()) && m.End.After(doubt) {
				doubt = m.End
			}
			if err := count(); err != nil || !q.Filter.Accepts(&m, &start) {
				return err
			}
			return list.add(m)
		})
		return doubt
	})
}

// Summarise is the Lister of the summary.
func (q *Markers) Summarise(ctx context.Context, src Source, emit func([]events.MarkerGroup) error) error {
	var (
		read    analysis.Outcome
		pairing events.Pairing
		summary events.MarkerSummary
	)
	if q.Filter.LooksOnlyAtNames() && q.Rough {
		src.Source = src.ForTotals()
	} else if q.Filter.LooksOnlyAtNames() {
		src.Source = src.Using(store.Summaries{Use: store.WhereEvicted})
	}
	_, read.Failure = WarnOfBasis(ctx, src.Source, store.OfMarkers)
	var pooled uint64
	analysis.Each(&read, src.View.MarkerStats(ctx, src.Query), analysis.Always(func(stats store.MarkerStats) {
		if q.Filter.Name == "" || stats.Name == q.Filter.Name {
			summary.AddStats(&stats)
		} else if stats.Name == store.OtherMarkers {
			pooled += stats.Count
		}
	}))
	if pooled > 0 {
		src.Warnf("summaries count %s as %s, and some of those may have had this name", term.Count(pooled, "marker"), store.OtherMarkers)
	}
	analysis.Each(&read, src.View.Markers(ctx, src.Query), analysis.Always(func(m store.Marker) {
		start, paired := pairing.Add(&m)
		if m.Phase != markers.Start && q.Filter.Accepts(&m, &start) {
			if paired {
				m.Type = cmp.Or(m.Type, start.Type)
			}
			summary.Add(&m)
		}
	}))
	for _, m := range pairing.Unfinished() {
		if q.Filter.Accepts(&m, &m) {
			summary.Add(&m)
		}
	}
	return emitLast(read, first(summary.Groups(), q.Limit), emit)
}

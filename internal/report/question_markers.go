package report

import (
	"cmp"
	"context"
	"time"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A MarkersQuestion asks for markers, or for their summary.
type MarkersQuestion struct {
	Listing
	Filter MarkerFilter
}

// Params returns the ways to change the question.
func (q *MarkersQuestion) Params() []selection.Param {
	return append([]selection.Param{
		{Name: "marker", Value: selection.Text(&q.Filter.Name), Usage: "the markers of this `name`"},
		{Name: "min-duration", Value: selection.Length(&q.Filter.MinDuration), Usage: "the intervals that took at least this `length` of time, such as 100ms"},
		{Name: "grep", Value: selection.Text(&q.Filter.Text), Usage: "the markers with this `text` in their name or fields, in any case"},
	}, q.params("markers", "show the count, p50, p99 and maximum of each type and name")...)
}

// List is the Lister of markers, by time.
func (q *MarkersQuestion) List(ctx context.Context, src Source, emit func([]Marker) error) error {
	stored := src.Store.Markers(ctx, src.Query)
	if q.Follow {
		stored = warning(src, src.Store.FollowMarkers(ctx, src.Query))
	}
	var pairing Pairing
	list := byTime[Marker]{Listing: q.Listing, emit: emit, timeOf: func(m *Marker) time.Time { return m.Time }}
	Each(&list.read, stored, func(m store.Marker) error {
		if start, _ := pairing.Add(&m); q.Filter.Accepts(&m, &start) {
			return list.add(NewMarker(&m))
		}
		return nil
	})
	return list.finish()
}

// Summarise is the Lister of the summary.
func (q *MarkersQuestion) Summarise(ctx context.Context, src Source, emit func([]MarkerGroup) error) error {
	var (
		read    Outcome
		pairing Pairing
		summary markerSummary
	)
	Each(&read, src.Store.Markers(ctx, src.Query), Always(func(m store.Marker) {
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

package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// LongestMarkers answers [store.Store.LongestMarkers]. It looks first in the n spans that have the
// longest markers, and then in ever more of the others, until no other span can have one that counts.
func LongestMarkers(ctx context.Context, cat *catalog.Catalog, q model.Query, n int, accept func(*model.Marker) bool) ([]model.Marker, error) {
	q, f := markerQuery(q)
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return nil, err
	}
	var lengths []int64
	for _, c := range sel.chunksWith(func(p *index.Session) bool { return p.Counts.Markers > 0 }) {
		for _, span := range c.Contents.Spans {
			if span.Tags != 0 && span.Times.Overlaps(sel.window) {
				lengths = append(lengths, span.Longest)
			}
		}
	}
	slices.Sort(lengths)

	var found []model.Marker
	least := int64(0)                          // what a marker must take to count
	from, to := int64(0), int64(math.MaxInt64) // the longest markers of the spans that this round is for
	trim := func() {
		slices.SortStableFunc(found, func(a, b model.Marker) int { return cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start)) })
		if n > 0 && len(found) >= n {
			found = found[:n]
			least = max(least, int64(found[n-1].End.Sub(found[n-1].Start))+1)
		}
	}
	f.span = func(span index.Span) bool { return max(from, least) <= span.Longest && span.Longest <= to }
	f.event = func(e *record.Event) bool { return e.HasOther && least <= e.Length() }
	for spans := n; to >= least; spans *= 4 {
		if from = 0; n > 0 && spans < len(lengths) {
			from = lengths[len(lengths)-spans]
		}
		err := sel.events(ctx, f, func(r *eventReader, e *record.Event) bool {
			if m, ok := r.marker(e); ok && accept(&m) {
				if found = append(found, m); len(found)/2 == n && n > 0 {
					trim()
				}
			}
			return true
		})
		if err != nil {
			return nil, err
		}
		trim()
		to = from - 1
	}
	return found, sel.damage.Err()
}

// UnpairedMarkers answers [store.Store.UnpairedMarkers].
func UnpairedMarkers(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.Marker) bool) error {
	q, f := markerQuery(q)
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	var starts []int64
	unknown := map[model.SessionID]bool{}
	for id, s := range sel.sessions {
		open := map[int64]int{}
		for _, p := range s.Parts {
			unknown[id] = unknown[id] || p.Halves.Unknown
			for _, start := range p.Halves.Starts {
				open[start]++
			}
			for _, start := range p.Halves.Ends {
				open[start]--
			}
		}
		for start, count := range open {
			if count > 0 {
				starts = append(starts, start)
			}
		}
		if !unknown[id] {
			delete(unknown, id)
		}
	}
	slices.Sort(starts)
	holds := func(times index.Range) bool {
		i, _ := slices.BinarySearch(starts, times.Min)
		return i < len(starts) && starts[i] <= times.Max
	}
	f.anyTime = true
	f.part = func(_ *catalog.Chunk, p *index.Session) bool { return unknown[model.SessionID(p.ID)] || holds(p.Times) }
	f.span = func(span index.Span) bool { return len(unknown) > 0 || holds(span.Times) }
	f.event = func(e *record.Event) bool {
		start := e.Time
		if e.HasOther {
			start = e.Other
		}
		return (e.Phase == markers.Start || e.Phase == markers.End) && (unknown[e.Session] || holds(index.Range{Min: start, Max: start}))
	}
	return cmp.Or(yieldEvents(ctx, sel, f, (*eventReader).marker, yield), sel.damage.Err())
}

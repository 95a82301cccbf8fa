package postmortem

import (
	"context"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/crashreport"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// manyMarkers are too many to read for the sake of the last few.
const manyMarkers = 100_000

// tail returns the last n markers of a type, or of any, that accept takes, in the order of writing. It reads
// back from the session's end in growing steps, and gives up once it has read manyMarkers.
func tail(ctx context.Context, view *store.View, s *store.SessionInfo, read *analysis.Outcome, markerType string, n int, accept func(*store.Marker) bool) (last []store.Marker) {
	const chunk = 1 << 32 // in the indices
	for _, back := range []store.BlockIndex{64 << 10, 1 << 20, 8 << 20, chunk, 8 * chunk, s.Last} {
		q, seen := store.Query{Sessions: []store.SessionID{s.ID}, Type: markerType, After: s.Last - min(back, s.Last)}, 0
		last = nil
		analysis.Each(read, view.Markers(ctx, q), analysis.Always(func(m store.Marker) {
			if seen++; accept(&m) {
				last = append(last[max(len(last)-n+1, 0):], m)
			}
		}))
		if len(last) == n || seen >= manyMarkers || q.After == 0 {
			break
		}
	}
	return last
}

func anyMarker(*store.Marker) bool { return true }

// endsWithItsLatest reports whether no marker is much later than the one written last. If the clock ever
// stepped back, it has then made up for that.
func endsWithItsLatest(ctx context.Context, view *store.View, s *store.SessionInfo, read *analysis.Outcome) bool {
	for _, last := range tail(ctx, view, s, read, "", 1, anyMarker) {
		for range view.Markers(ctx, store.Query{Sessions: []store.SessionID{s.ID}, Since: endOf(&last).Add(minStep)}) {
			return false
		}
	}
	return true
}

// readTail is readMarkers for a session with many.
func (g *gatherer) readTail(s *store.SessionInfo, moments *crashreport.Moments) (unfinished []store.Marker) {
	isOther := func(m *store.Marker) bool {
		return m.Phase != markers.Start && !slices.Contains([]string{conventions.LogType, conventions.StillOpenType, conventions.InputCutType}, m.Type.Name())
	}
	for _, m := range tail(g.ctx, g.view, s, &g.read, "", 1, anyMarker) {
		g.InputCut = m.Type.Name() == conventions.InputCutType
	}
	for _, m := range slices.Concat(tail(g.ctx, g.view, s, &g.read, "", moments.Keep, isOther), tail(g.ctx, g.view, s, &g.read, conventions.LogType, moments.Keep, anyMarker)) {
		moments.AddMarker(m)
	}
	stacks := g.all
	stacks.Type = conventions.StillOpenType
	analysis.Each(&g.read, g.view.Markers(g.ctx, stacks), analysis.Always(moments.AddMarker))
	return events.Unfinished(g.ctx, analysis.Source{View: g.view, Query: g.all}, &g.read)
}

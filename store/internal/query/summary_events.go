package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// yieldStats yields what read makes of each span that stands in for events, if its name is the
// one that q has as its Type.
func yieldStats[T any](ctx context.Context, cat *catalog.Catalog, q model.Query, of model.Subject,
	read func(*summary.Workspace, *summary.Part, *summary.Span) []T, fields func(*T) (name string, _ *model.Coverage), yield func(T) bool,
) error {
	wanted := q.Type
	q.Type = ""
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	sel.useSummaries(of)
	w := summary.NewWorkspace()
	sel.eachUsed(w, func(j *judgedSpan) bool {
		for _, stats := range read(w, j.part, j.Span) {
			name, coverage := fields(&stats)
			if *coverage = sel.coverageOf(j); (wanted == "" || name == wanted) && !yield(stats) {
				return false
			}
		}
		return true
	})
	return sel.damage.Err()
}

// MarkerStats answers [store.Store.MarkerStats].
func MarkerStats(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.MarkerStats) bool) error {
	return yieldStats(ctx, cat, q, model.OfMarkers, (*summary.Workspace).MarkerStats,
		func(s *model.MarkerStats) (string, *model.Coverage) { return s.Type, &s.Coverage }, yield)
}

// CounterStats answers [store.Store.CounterStats].
func CounterStats(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.CounterStats) bool) error {
	return yieldStats(ctx, cat, q, model.OfCounters, (*summary.Workspace).CounterStats,
		func(s *model.CounterStats) (string, *model.Coverage) { return s.Counter.Name, &s.Coverage }, yield)
}

// eachPart visits the selected parts that want accepts, a file at a time, until visit returns false.
func (sel *selection) eachPart(want func(*selected, *summary.Part) bool, visit func(*summary.Workspace, *summary.Part) bool) bool {
	var parts []*summary.Part
	for _, id := range slices.Sorted(maps.Keys(sel.sessions)) {
		s := sel.sessions[id]
		parts = append(parts, slices.DeleteFunc(slices.Clone(s.summary), func(p *summary.Part) bool { return !want(s, p) })...)
	}
	slices.SortStableFunc(parts, func(a, b *summary.Part) int { return cmp.Compare(a.File.ID, b.File.ID) })
	w := summary.NewWorkspace()
	for inFile := range catalog.Runs(parts, func(a, b **summary.Part) bool { return (*a).File == (*b).File }) {
		if err := inFile[0].File.Check(); err != nil {
			sel.note(err)
			continue
		}
		if slices.ContainsFunc(inFile, func(p *summary.Part) bool { return !visit(w, p) }) {
			return false
		}
		sel.note(w.Forget())
	}
	return true
}

// yieldKept yields the markers of a type, or of any, that touch the window, and reports whether
// to go on.
func (sel *selection) yieldKept(all []model.Marker, markerType string, yield func(model.Marker) bool) bool {
	return !slices.ContainsFunc(all, func(m model.Marker) bool {
		touches := index.Range{Min: m.Start.UnixNano(), Max: cmp.Or(m.End, m.Start).UnixNano()}
		return (markerType == "" || m.Type.Name() == markerType) && touches.Overlaps(sel.window) && !yield(m)
	})
}

// yieldOpen yields the starts that summaries have left out and not counted.
func (sel *selection) yieldOpen(markerType string, yield func(model.Marker) bool) bool {
	// Each part repeats those of the one before it, unless there is a gap between them.
	endsRun := func(s *selected, p *summary.Part) bool {
		i := slices.Index(s.summary, p)
		return len(s.used) > 0 && (i == len(s.summary)-1 || s.summary[i+1].Header.Earlier != p.End())
	}
	return sel.eachPart(endsRun, func(w *summary.Workspace, p *summary.Part) bool {
		return sel.yieldKept(w.KeptMarkers(p).Open, markerType, yield)
	})
}

// KeptMarkers answers [store.Store.KeptMarkers].
func KeptMarkers(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.Marker) bool) error {
	q, f := markerQuery(q)
	q.Summaries.Use = model.WhereEvicted
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	hasEvicted := func(s *selected, p *summary.Part) bool {
		return p.Counts.Markers > 0 && len(s.perSample) == 0 && p.Times.Overlaps(sel.window) && (s.Truncated || s.EvictedRecords > 0)
	}
	sel.eachPart(hasEvicted, func(w *summary.Workspace, p *summary.Part) bool {
		gone := slices.DeleteFunc(w.KeptMarkers(p).Slowest, func(m model.Marker) bool { return !sel.isGone(m.Index.Chunk()) })
		return sel.yieldKept(gone, f.markerType, yield)
	})
	return sel.damage.Err()
}

// KeptCrashes answers [store.Store.KeptCrashes].
func KeptCrashes(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.KeptCrash) bool) error {
	q.Summaries.Use = model.WhereEvicted
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	sel.eachPart(func(_ *selected, p *summary.Part) bool { return p.HasLastWords() }, func(w *summary.Workspace, p *summary.Part) bool {
		report, last := w.LastWords(p)
		return yield(model.KeptCrash{Session: p.Session, CrashReport: report, Markers: last})
	})
	return sel.damage.Err()
}

package crashes

import (
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

const versionLabel = "version"

// A history is what the store knows of the services that crashed, whatever the selection. A crash is
// not new just because the window leaves out the earlier ones.
type history struct {
	versions map[string][]string // by name, in the order in which they first ran
	crashes  []store.SessionEnding
	lastSeen time.Time
}

func readHistory(ctx context.Context, src analysis.Source, selected []store.SessionEnding, read *analysis.Outcome) *history {
	h := &history{versions: map[string][]string{}, crashes: selected, lastSeen: selected[len(selected)-1].Last}
	q, all := src.Query, store.Query{Name: src.Query.Name, Summaries: store.Summaries{Use: store.WhereEvicted}}
	if !q.Since.IsZero() || !q.Until.IsZero() || len(q.Labels)+len(q.Sessions) > 0 || q.Status != 0 {
		var err error
		h.crashes, err = List(ctx, src.View, all)
		read.Note(err)
	}
	type release struct{ name, version string }
	began := map[release]time.Time{}
	analysis.Each(read, src.View.Sessions(ctx, all), analysis.Always(func(s store.SessionInfo) {
		if s.End.After(h.lastSeen) {
			h.lastSeen = s.End
		}
		r := release{s.Name, s.Labels[versionLabel]}
		at, known := began[r]
		if !known && r.version != "" {
			h.versions[r.name] = append(h.versions[r.name], r.version)
		}
		if !known || s.Start.Before(at) {
			began[r] = s.Start
		}
	}))
	for name, versions := range h.versions {
		slices.SortStableFunc(versions, func(a, b string) int { return began[release{name, a}].Compare(began[release{name, b}]) })
	}
	return h
}

func (h *history) isNew(signature string) bool {
	return !slices.ContainsFunc(h.crashes, func(e store.SessionEnding) bool {
		if e.Signature != signature {
			return false
		}
		versions := h.versions[e.Name]
		return len(versions) < 2 || e.Labels[versionLabel] != versions[len(versions)-1]
	})
}

// warnOfGaps says where the counts may be too low, or are rounded.
func warnOfGaps(ctx context.Context, src analysis.Source, crashes []store.SessionEnding, read *analysis.Outcome) {
	q := src.Query
	q.Kind, q.Type, q.Summaries.Use = "", "", store.WhereEvicted
	basis, err := src.View.Basis(ctx, q, store.OfMarkers)
	read.Note(err)
	if i := slices.IndexFunc(basis.Missing, func(g store.Gap) bool { return g.Session == 0 && g.Cause != store.Unanswerable }); i >= 0 {
		src.Warnf("the counts may be too low: some of what was recorded up to %s is gone (%v)", term.Time(basis.Missing[i].End), basis.Missing[i].Cause)
	}
	if slices.ContainsFunc(crashes, func(e store.SessionEnding) bool {
		return e.First.Before(q.Since) || !q.Until.IsZero() && !e.Last.Before(q.Until)
	}) {
		src.Warnf("old crashes are counted in batches, and an edge of the window cuts one; it counts whole")
	}
}

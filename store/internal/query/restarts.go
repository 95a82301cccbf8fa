package query

import (
	"context"
	"slices"

	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// A chain is the profiles of a session that follow on from each other.
type chain struct {
	session model.SessionID
	lineage record.Lineage
}

// restarts returns, for each session, the times at which its process seems to have restarted.
func (sel *selection) restarts(ctx context.Context) (map[model.SessionID][]int64, error) {
	everyKind := selection{Catalog: sel.Catalog, window: sel.window, sessions: sel.sessions}
	refs, err := everyKind.profiles(ctx)
	sel.damage.Merge(&everyKind.damage)
	refs = slices.DeleteFunc(refs, func(ref profileRef) bool { // a summary knows of these
		s := sel.sessions[ref.Session]
		return len(s.used) > 0 && slices.ContainsFunc(s.summary, func(p *summary.Part) bool { return p.Covers(ref.Index) })
	})
	times := findRestarts(refs, map[chain]int64{})
	for id, s := range sel.sessions {
		for _, p := range s.summary {
			for _, at := range p.Restarts {
				if len(s.used) > 0 && sel.window.Overlaps(record.Lasting(at, 0)) {
					times[id] = append(times[id], at)
				}
			}
		}
		slices.Sort(times[id])
	}
	return times, err
}

// findRestarts returns the times halfway between a profile whose cumulative values fell and the
// one before it. last has the time of each chain's profile before these, and is changed.
func findRestarts(refs []profileRef, last map[chain]int64) map[model.SessionID][]int64 {
	times := map[model.SessionID][]int64{}
	for _, ref := range refs {
		if !ref.of.Has(model.Cumulative) {
			continue
		}
		c, seen := chain{ref.Session, ref.of.Lineage()}, times[ref.Session]
		before, follows := last[c]
		seenInAnotherKind := len(seen) > 0 && seen[len(seen)-1] >= before
		if countsInFull := ref.Base == 0 && !ref.OwnGrowth; countsInFull && follows && !seenInAnotherKind {
			times[ref.Session] = append(seen, before+(ref.Time-before)/2)
		}
		last[c] = ref.Time
	}
	return times
}

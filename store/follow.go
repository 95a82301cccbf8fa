package store

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/sys"
)

// followInterval is how often a follower looks for new events.
const followInterval = 100 * time.Millisecond

// FollowMarkers is Markers, and then yields each new marker that q selects, from any process
// and across its restarts, until ctx ends. Then it yields ctx's error.
func (st *Store) FollowMarkers(ctx context.Context, q Query) iter.Seq2[Marker, error] {
	q, f := markerQuery(q)
	return follow(ctx, st, q, f, (*eventReader).marker)
}

// FollowCounters is to Counters what FollowMarkers is to Markers.
func (st *Store) FollowCounters(ctx context.Context, q Query) iter.Seq2[CounterValue, error] {
	q, f, convert := counterQuery(q)
	return follow(ctx, st, q, f, convert)
}

func follow[T any](ctx context.Context, st *Store, q Query, f eventFilter, convert func(*eventReader, *event) (T, bool)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		var before *selection
		f, more, warned := f, true, map[string]bool{}
		cat, err := st.loadCatalog(ctx)
		for err == nil {
			var sel *selection
			if sel, err = cat.apply(ctx, q); err != nil {
				break
			}
			sel.keep(before)
			err = yieldEvents(ctx, sel, f, convert, func(v T) bool {
				more = yield(v, nil)
				return more
			})
			if known := len(warned); more && err == nil {
				maps.Copy(warned, sel.damage.files)
				more = len(warned) == known || yield(none, sel.damage.err())
			}
			if !more {
				return
			}
			before, f.after = sel, map[chunkmgr.Number]uint32{}
			for _, c := range cat.chunks {
				f.after[c.Number] = c.summary.End
			}
			if err = cmp.Or(err, sys.Sleep(ctx, followInterval)); err == nil {
				cat, err = cat.refresh(ctx)
			}
		}
		yield(none, err)
	}
}

// keep adds the sessions that were live when they were selected before, so that a follower
// gets the last events of one that has since crashed, or stopped being the last.
func (sel *selection) keep(before *selection) {
	if before == nil {
		return
	}
	for id, s := range before.sessions {
		if known, err := sel.session(id); err == nil && s.Status == Live && sel.sessions[id] == nil {
			sel.sessions[id] = &selected{known, s.perSample}
		}
	}
}

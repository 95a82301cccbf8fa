package query

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// followInterval is how often a follower looks for new events.
const followInterval = 100 * time.Millisecond

// A Loader returns a catalog that is newer than cat, or the first if that is nil.
type Loader func(ctx context.Context, cat *catalog.Catalog) (*catalog.Catalog, error)

// FollowMarkers answers [store.Store.FollowMarkers].
func FollowMarkers(ctx context.Context, load Loader, q model.Query) iter.Seq2[model.Marker, error] {
	q, f := markerQuery(q)
	return follow(ctx, load, q, f, (*eventReader).marker)
}

// FollowCounters answers [store.Store.FollowCounters].
func FollowCounters(ctx context.Context, load Loader, q model.Query) iter.Seq2[model.CounterValue, error] {
	q, f, convert := counterQuery(q)
	return follow(ctx, load, q, f, convert)
}

func follow[T any](ctx context.Context, load Loader, q model.Query, f eventFilter, convert func(*eventReader, *record.Event) (T, bool)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		q.Summaries = model.Summaries{} // it reads on from what exists
		var before *selection
		f, more, warned := f, true, map[string]bool{}
		cat, err := load(ctx, nil)
		for err == nil {
			var sel *selection
			if sel, err = selectSessions(ctx, cat, q); err != nil {
				break
			}
			sel.keep(before)
			err = yieldEvents(ctx, sel, f, convert, func(v T) bool {
				more = yield(v, nil)
				return more
			})
			if known := len(warned); more && err == nil {
				maps.Copy(warned, sel.damage.Files)
				more = len(warned) == known || yield(none, sel.damage.Err())
			}
			if !more {
				return
			}
			before, f.after = sel, map[chunkmgr.Number]uint32{}
			for _, c := range cat.Chunks {
				f.after[c.Number] = c.Contents.End
			}
			if err = cmp.Or(err, sys.Sleep(ctx, followInterval)); err == nil {
				cat, err = load(ctx, cat)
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
		if known, err := sel.Session(id); err == nil && s.Status == model.Live && sel.sessions[id] == nil {
			sel.sessions[id] = &selected{Session: known, perSample: s.perSample}
		}
	}
}

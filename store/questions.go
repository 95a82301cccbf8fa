package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query"
	"github.com/profstore/profstore/store/internal/record"
)

// questions are the methods that a [Store] and a [View] share.
type questions struct {
	st      *Store
	catalog func(context.Context) (*catalog.Catalog, error)
}

// Sessions yields the sessions that q selects, oldest first.
func (r *questions) Sessions(ctx context.Context, q Query) iter.Seq2[SessionInfo, error] {
	return stream(ctx, r, q, query.Sessions)
}

// Merge combines the profiles and timestamped samples that q selects into one profile,
// as each type's [Mode] says.
//
// With neither Kind nor Type, it takes CPU before wall time, and that before heap. With
// no Type, the result has every type that the profiles share. Units are converted to
// the finest among them. It fails with ErrAmbiguous, and lists the choices, rather than
// add values that differ in kind or unit, and with ErrNoData if nothing is selected.
func (r *questions) Merge(ctx context.Context, q Query) (*Profile, error) {
	return ask(ctx, r, q, query.Merge)
}

// CallTree is Merge for the default type alone, without labels and addresses. It is
// several times as fast.
func (r *questions) CallTree(ctx context.Context, q Query) (*CallTree, error) {
	return ask(ctx, r, q, query.CallTree)
}

// Terms yields what CallTree would add up, for reports that keep time apart. It makes one
// pass, and does not sort, but summaries come first. A Term and its Samples are valid until the next one. Their
// stacks and labels stay valid, and equal stacks of one chunk are the same pointer.
func (r *questions) Terms(ctx context.Context, q Query) iter.Seq2[*Term, error] {
	return stream(ctx, r, q, query.Terms)
}

// Profiles yields the profiles that q selects, one by one and in the order of writing, with all
// their types. A cumulative type comes as its growth, which is a Rate.
func (r *questions) Profiles(ctx context.Context, q Query) iter.Seq2[StoredProfile, error] {
	return stream(ctx, r, q, query.Profiles)
}

// ProfileInfos is Profiles without the samples, which is far quicker. It also yields the profiles
// that begin before the window and reach into it.
func (r *questions) ProfileInfos(ctx context.Context, q Query) iter.Seq2[ProfileInfo, error] {
	return stream(ctx, r, q, query.ProfileInfos)
}

// Samples yields the timestamped samples that q selects, in the order of writing. That, like
// the order of all events, need not be the order of time.
func (r *questions) Samples(ctx context.Context, q Query) iter.Seq2[TimedSample, error] {
	return stream(ctx, r, q, query.Samples)
}

// Markers yields the markers that q selects, in the order of writing.
func (r *questions) Markers(ctx context.Context, q Query) iter.Seq2[Marker, error] {
	return stream(ctx, r, q, query.Markers)
}

// EvictedStarts yields, for each session that q selects and whose start is evicted, the starts of the
// intervals that were open where its records now begin. It has the oldest 32 at most, without stacks.
func (r *questions) EvictedStarts(ctx context.Context, q Query) iter.Seq2[Marker, error] {
	return stream(ctx, r, q, query.EvictedStarts)
}

// Counters yields the counter values that q selects, in the order of writing. If a session's
// start is evicted, the levels that it had reached come first.
func (r *questions) Counters(ctx context.Context, q Query) iter.Seq2[CounterValue, error] {
	return stream(ctx, r, q, query.Counters)
}

// Overheads yields the overhead figures that q selects, in the order of writing.
func (r *questions) Overheads(ctx context.Context, q Query) iter.Seq2[Overhead, error] {
	return stream(ctx, r, q, query.Overheads)
}

// Pauses yields the pauses that q selects, by their start.
func (r *questions) Pauses(ctx context.Context, q Query) iter.Seq2[Pause, error] {
	return stream(ctx, r, q, query.Pauses)
}

// RawBlocks yields the raw blocks of the sessions that q selects, by index. Raw blocks
// have no time, so a window selects whole sessions.
func (r *questions) RawBlocks(ctx context.Context, q Query) iter.Seq2[RawBlock, error] {
	return stream(ctx, r, q, query.RawBlocks)
}

// Records yields the records of the sessions that q selects, and the definitions in
// their chunks, by index. A window leaves out the records whose time is outside it.
func (r *questions) Records(ctx context.Context, q Query) iter.Seq2[Record, error] {
	return stream(ctx, r, q, query.Records)
}

// FollowMarkers is Markers, and then yields each new marker that q selects, from any process
// and across its restarts, until ctx ends. Then it yields ctx's error.
func (st *Store) FollowMarkers(ctx context.Context, q Query) iter.Seq2[Marker, error] {
	return query.FollowMarkers(ctx, st.nextCatalog, q)
}

// FollowCounters is to Counters what FollowMarkers is to Markers.
func (st *Store) FollowCounters(ctx context.Context, q Query) iter.Seq2[CounterValue, error] {
	return query.FollowCounters(ctx, st.nextCatalog, q)
}

// ReadAt returns the data of the raw block at an index. It fails with ErrEvicted if
// the block is gone, and with ErrBadIndex if there never was one.
func (st *Store) ReadAt(i BlockIndex) ([]byte, error) {
	if st.closed.Load() {
		return nil, ErrClosed
	}
	entry, err := st.ring.ReadAt(i)
	if err != nil {
		return nil, err
	}
	r := record.FromBlock(mmapring.Block{Index: i, Entry: entry})
	if r.Kind != record.KindRaw {
		return nil, fmt.Errorf("block %v is a %v record: %w", i, r.Kind, ErrBadIndex)
	}
	state, err := st.meta.State()
	if err != nil {
		return nil, err
	}
	if session := r.Session(); state.Pruned.Has(uint64(session)) {
		return nil, fmt.Errorf("block %v: %w, since session %v was pruned", i, ErrEvicted, session)
	}
	return r.Rest(), r.Err()
}

// ask puts one question to the catalog.
func ask[T any](ctx context.Context, r *questions, q Query, answer func(context.Context, *catalog.Catalog, Query) (T, error)) (none T, err error) {
	cat, done, err := r.catalogFor(ctx, &q)
	if err != nil {
		return none, err
	}
	defer done()
	return answer(ctx, cat, q)
}

// stream is ask for an answer that yields values and then returns an error.
func stream[T any](ctx context.Context, r *questions, q Query, answer func(context.Context, *catalog.Catalog, Query, func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		more := true
		cat, done, err := r.catalogFor(ctx, &q)
		if err == nil {
			defer done()
			var canceled error
			err = answer(ctx, cat, q, func(v T) bool {
				// A few packed blocks can hold millions of values, so blocks are too coarse to stop at.
				if canceled = ctx.Err(); canceled != nil {
					return false
				}
				more = more && yield(v, nil)
				return more
			})
			err = cmp.Or(canceled, err)
		}
		if err != nil && more {
			var none T
			yield(none, err)
		}
	}
}

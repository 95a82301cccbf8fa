package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/invalid"
	"github.com/profstore/profstore/store/internal/record"
)

// Limits say how much a store keeps. They are stored with it, and bind every process.
type Limits struct {
	// MaxBytes is the budget for all that the store puts on disk. A new store has 1 GiB,
	// and the least is 256 KiB.
	MaxBytes int64
	// MaxAge is how long a chunk stays after its last write. Zero means no limit.
	MaxAge time.Duration
}

// Check returns why a store would refuse l, or nil.
func (l Limits) Check() error {
	if err := chunkmgr.Limits(l).Check(); err != nil {
		return invalid.Errorf("limits: %v", err)
	}
	return nil
}

// Evicted counts what has left a store.
type Evicted struct {
	Chunks, Blocks, Bytes uint64
}

// Limits returns the stored limits.
func (st *Store) Limits() (Limits, error) {
	l, err := st.chunks.Limits()
	return Limits(l), err
}

// SetLimits stores new limits, and evicts what exceeds them.
func (st *Store) SetLimits(l Limits) (Evicted, error) {
	if err := st.checkWritable(); err != nil {
		return Evicted{}, err
	}
	if err := l.Check(); err != nil {
		return Evicted{}, err
	}
	if err := st.indexer.Fit(l.MaxBytes); err != nil {
		return Evicted{}, err
	}
	freed, err := st.chunks.SetLimits(chunkmgr.Limits(l))
	return Evicted(freed), err
}

// Prune evicts the oldest chunks until the store is within the given limits, once. A
// limit of zero does not apply. Live chunks and pinned sessions stay.
func (st *Store) Prune(to Limits) (Evicted, error) {
	if err := st.checkWritable(); err != nil {
		return Evicted{}, err
	}
	freed, err := st.chunks.Trim(chunkmgr.Limits(to))
	return Evicted(freed), err
}

// DiscardBefore evicts the chunks whose records are all from before t, by the records' own
// times. Chunks with raw blocks, which have none, go by their last write. Live chunks and
// pinned sessions stay.
func (st *Store) DiscardBefore(ctx context.Context, t time.Time) (Evicted, error) {
	if err := st.checkWritable(); err != nil {
		return Evicted{}, err
	}
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return Evicted{}, err
	}
	var old []chunkmgr.Info
	for _, c := range cat.Chunks {
		times, byWrite := index.NoTime(), false
		for _, p := range c.Contents.Sessions {
			times, byWrite = times.Union(p.Times), byWrite || p.Counts.Raw > 0
		}
		if byWrite || times.Empty() {
			times = times.Union(record.Lasting(c.Written.UnixNano(), 0))
		}
		if clock.Time(times.Max).Before(t) {
			old = append(old, *c.Info)
		}
	}
	freed, err := st.chunks.Evict(old)
	return Evicted(freed), err
}

// evictExpired evicts what has expired. The budget needs no such care, since room is
// made for each chunk before it is used.
func (st *Store) evictExpired() error {
	l, err := st.chunks.Limits()
	if err == nil && l.MaxAge > 0 {
		_, err = st.chunks.Trim(chunkmgr.Limits{MaxAge: l.MaxAge})
	}
	return err
}

// PruneSessions hides sessions at once and for good, and evicts the chunks that hold
// nothing else. It also returns how many chunks keep their bytes for now, because other
// sessions share them. It changes nothing if any of them is live or pinned.
func (st *Store) PruneSessions(ctx context.Context, ids ...SessionID) (freed Evicted, shared int, err error) {
	if err := st.checkWritable(); err != nil {
		return freed, 0, err
	}
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return freed, 0, err
	}
	touched, reports := map[*catalog.Chunk]bool{}, map[chunkmgr.Number]*catalog.Chunk{}
	for _, id := range ids {
		s, err := cat.Session(id)
		if err != nil {
			return freed, 0, err
		}
		if s.Status == Live {
			return freed, 0, invalid.Errorf("session %v: it is live; stop its writer first", id)
		}
		for _, p := range s.Parts {
			touched[p.Chunk] = true
		}
		for _, c := range cat.ReportChunks(s) {
			reports[c.Number] = s.Parts.Last().Chunk
			touched[c] = true
		}
	}
	var state *meta.State
	err = st.meta.Update(func(s *meta.State) error {
		state = s
		for _, id := range ids {
			if s.Pinned.Has(uint64(id)) {
				return invalid.Errorf("session %v: it is pinned; unpin it first", id)
			}
			s.Pruned.Add(uint64(id))
		}
		return nil
	})
	if err != nil {
		return freed, 0, err
	}
	var unused []chunkmgr.Info
	for c := range touched {
		holder := cmp.Or(reports[c.Number], c) // a report goes with its session's last chunk
		if !slices.ContainsFunc(holder.Contents.Sessions, func(p index.Session) bool { return !state.Pruned.Has(uint64(p.ID)) }) {
			unused = append(unused, *c.Info)
		}
	}
	removed, err := st.chunks.Remove(unused)
	return Evicted(removed), len(touched) - int(removed.Chunks), err
}

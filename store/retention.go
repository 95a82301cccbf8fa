package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/history"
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

func (e Evicted) plus(more Evicted) Evicted {
	return Evicted{e.Chunks + more.Chunks, e.Blocks + more.Blocks, e.Bytes + more.Bytes}
}

// Limits returns the stored limits.
func (st *Store) Limits() (Limits, error) {
	l, err := st.chunks.Limits()
	return Limits(l), err
}

// SetLimits stores new limits, and evicts what exceeds them. It summarises first what a smaller
// budget takes.
func (st *Store) SetLimits(l Limits) (Evicted, error) { return st.setLimits(l, time.Time{}) }

func (st *Store) setLimits(l Limits, summariseUntil time.Time) (Evicted, error) {
	if err := st.checkWritable(); err != nil {
		return Evicted{}, err
	}
	if err := l.Check(); err != nil {
		return Evicted{}, err
	}
	if err := st.indexer.Fit(l.MaxBytes); err != nil {
		return Evicted{}, err
	}
	first := st.summariseToFit(l, summariseUntil)
	freed, err := st.chunks.SetLimits(chunkmgr.Limits(l))
	if err == nil {
		st.tidySummaries(history.Plan{})
	}
	return first.plus(Evicted(freed)), err
}

// summariseToFit prepares the summaries for a smaller budget, and returns what made room for them.
// If it fails, as on a full disk, the eviction that was asked for must still happen.
func (st *Store) summariseToFit(l Limits, deadline time.Time) Evicted {
	before, err := st.meta.State()
	if err != nil || l.MaxBytes <= 0 || l.MaxBytes >= before.MaxBytes {
		return Evicted{}
	}
	budget := chunkmgr.Limits{MaxBytes: l.MaxBytes}
	_ = st.summarise(context.Background(), history.Plan{Summarise: history.AtRisk, Limits: budget, Deadline: deadline})
	st.tidySummaries(history.Plan{Limits: budget})
	after, err := st.meta.State()
	if err != nil {
		return Evicted{}
	}
	return Evicted{after.EvictedChunks - before.EvictedChunks, after.EvictedBlocks - before.EvictedBlocks, after.EvictedBytes - before.EvictedBytes}
}

// tidySummaries deletes what the meta file already hides or limits. If it fails, the next writer does.
func (st *Store) tidySummaries(plan history.Plan) {
	if st.source.Summaries.Exists() {
		_ = st.history.Round(context.Background(), plan)
	}
}

// discard runs an eviction that was asked for, and then has the summaries follow it.
func (st *Store) discard(ctx context.Context, plan history.Plan, evict func(*catalog.Catalog) (chunkmgr.Totals, error)) (Evicted, error) {
	before, err := st.loadCatalog(ctx)
	if err != nil {
		return Evicted{}, err
	}
	freed, err := evict(before)
	after, stateErr := st.meta.State()
	if err := cmp.Or(err, stateErr); err != nil {
		return Evicted(freed), err
	}
	plan.Discarded = slices.DeleteFunc(slices.Clone(before.Chunks), func(c *catalog.Chunk) bool { return !after.Retired.Has(uint64(c.Number)) })
	if err := st.history.Round(ctx, plan); err != nil {
		return Evicted(freed), fmt.Errorf("the chunks are gone, but not all of their summaries: %w", err)
	}
	return Evicted(freed), nil
}

// Prune evicts chunks until the store is within the given limits, once. What goes for its size is
// summarised first, and what goes for its age takes its summaries along. A limit of zero does not
// apply. Live chunks and pinned sessions stay.
func (st *Store) Prune(to Limits) (Evicted, error) {
	if err := st.checkWritable(); err != nil {
		return Evicted{}, err
	}
	first := st.summariseToFit(to, time.Time{})
	freed, err := st.discard(context.Background(), history.Plan{Limits: chunkmgr.Limits(to)}, func(*catalog.Catalog) (chunkmgr.Totals, error) {
		return st.chunks.Trim(chunkmgr.Limits(to))
	})
	return first.plus(freed), err
}

// DiscardBefore evicts the chunks, and deletes the summaries, whose records are all from before
// t, by the records' own times. Chunks with raw blocks, which have none, go by their last write.
// Live chunks and pinned sessions stay.
func (st *Store) DiscardBefore(ctx context.Context, t time.Time) (Evicted, error) {
	if err := st.checkWritable(); err != nil {
		return Evicted{}, err
	}
	return st.discard(ctx, history.Plan{DeleteBefore: t}, func(cat *catalog.Catalog) (chunkmgr.Totals, error) {
		return st.chunks.Evict(chunksBefore(cat, t))
	})
}

func chunksBefore(cat *catalog.Catalog, t time.Time) (old []chunkmgr.Info) {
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
	return old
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

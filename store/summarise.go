package store

import (
	"cmp"
	"context"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/history"
	"github.com/profstore/profstore/store/internal/record"
)

// A recorded program begins no more work on summaries after waiting this long, as it starts or
// closes. A crash loop never lives until its first upkeep.
const recordingPatience = 200 * time.Millisecond

// A backlog is what this process has written since it last made summaries.
type backlog struct {
	bytes    atomic.Int64
	large    chan struct{} // asks upkeep for a round before its time
	seen     atomic.Bool   // a round has looked at what other runs left
	imported atomic.Bool   // some was an import, which may wait
}

// summarise does a round of work on the summaries.
func (st *Store) summarise(ctx context.Context, plan history.Plan) error {
	// Only synced blocks are summarised, and the index spares each step from scanning them.
	_, _ = st.ring.Recover(), st.indexer.Update(ctx)
	return st.history.Round(ctx, plan)
}

// summariseAtRisk makes the summaries that eviction may soon need. A failure loses no record, and
// is tried again, so it does not stop a write.
func (st *Store) summariseAtRisk(incoming int64, deadline time.Time) {
	st.backlog.bytes.Store(0)
	if st.isNearlyFull(incoming) {
		_ = st.summarise(context.Background(), history.Plan{Summarise: history.AtRisk, Incoming: incoming, Deadline: deadline})
	}
}

func (st *Store) isNearlyFull(incoming int64) bool {
	l, err := st.chunks.List()
	return err == nil && !history.HasRoom(l, incoming)
}

// summariseBeforeSession runs before a session takes its first chunk.
func (st *Store) summariseBeforeSession(imported bool) {
	l, _ := st.chunks.Limits()
	if imported {
		st.backlog.imported.Store(true)
	}
	if st.backlog.seen.Swap(true) && st.backlog.bytes.Load() < history.Backlog(l.MaxBytes) {
		return
	}
	var deadline time.Time
	if !imported {
		deadline = time.Now().Add(recordingPatience)
	}
	st.summariseAtRisk(0, deadline)
}

// noteRotation is [write.Pool.Rotating].
func (st *Store) noteRotation(full, next int64, mayWait bool) {
	l, _ := st.chunks.Limits()
	// An empty chunk takes a block, and a crash loop leaves nothing else.
	if st.backlog.bytes.Add(max(full, 8<<10))+next < history.Backlog(l.MaxBytes) {
		return
	}
	if mayWait {
		st.summariseAtRisk(next, time.Time{})
	}
	select {
	case st.backlog.large <- struct{}{}:
	default:
	}
}

// summariseAtClose makes the summaries that are due, if the store has been written to.
func (st *Store) summariseAtClose() {
	plan := history.Plan{Summarise: history.Worthwhile}
	if !st.backlog.imported.Load() {
		plan.Deadline = time.Now().Add(recordingPatience)
	}
	if st.backlog.seen.Load() {
		_ = st.summarise(context.Background(), plan)
	}
}

// keepSummaries does a round whenever the store has changed, until ctx ends.
func (st *Store) keepSummaries(ctx context.Context) {
	ticker := time.NewTicker(st.opts.SyncInterval)
	defer ticker.Stop()
	seed, last := maphash.MakeSeed(), uint64(0)
	for {
		early := false
		select {
		case <-ticker.C:
		case <-st.backlog.large:
			early = true
		case <-ctx.Done():
			return
		}
		if !st.backlog.imported.Load() { // an import counts from its own last wait
			st.backlog.bytes.Store(0)
		}
		if early && !st.isNearlyFull(0) {
			continue
		}
		now := st.fingerprint(seed)
		if now == last && !st.history.HasExpired() {
			continue
		}
		if st.summarise(ctx, history.Plan{Summarise: history.Worthwhile}) == nil {
			last = now
		}
	}
}

// fingerprint changes whenever there may be new work on the summaries.
func (st *Store) fingerprint(seed maphash.Seed) uint64 {
	l, err := st.chunks.List()
	state, stateErr := st.meta.State()
	if cmp.Or(err, stateErr) != nil {
		return 0
	}
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, [...]uint64{uint64(l.MaxBytes), uint64(l.MaxAge), state.Pruned.Len(), state.Pinned.Len()})
	for _, c := range l.Chunks {
		progress := c.Synced.End
		if c.State == chunkmgr.Live {
			progress /= history.WorthwhileTail
		}
		maphash.WriteComparable(&h, [...]uint32{uint32(c.Number), uint32(c.State), progress})
	}
	return h.Sum64()
}

// reportToKeep is [history.Keeper.Reports].
func (st *Store) reportToKeep(ctx context.Context, cat *catalog.Catalog, id SessionID) (CrashReport, error) {
	inFile, err := st.readCrashFile(id)
	if err != nil {
		return CrashReport{}, err
	}
	report, err := reportOf(ctx, cat, id, inFile)
	if report.Text == "" && err == nil && st.hasNewReport(cat, id) {
		return st.CrashReport(ctx, id)
	}
	return report, err
}

// hasNewReport reports whether a session's crash file has moved to a chunk that the catalog lacks.
func (st *Store) hasNewReport(cat *catalog.Catalog, id SessionID) bool {
	now, err := st.meta.State()
	if err != nil {
		return true
	}
	listed := cat.Chunks
	for n := range now.Present.All() {
		for len(listed) > 0 && uint64(listed[0].Number) < n {
			listed = listed[1:]
		}
		// One that was listed while it was empty may have got the report since.
		if len(listed) > 0 && uint64(listed[0].Number) == n && (listed[0].Published.Blocks > 0 || record.ReportOwner(*listed[0].Info) == 0) {
			continue
		}
		if c, err := st.chunks.OpenChunk(chunkmgr.Number(n)); err == nil {
			if _ = c.Close(); record.ReportOwner(c.Info) == cat.Parts(id).Last().Chunk.Number {
				return true
			}
		}
	}
	return false
}

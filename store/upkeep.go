package store

import (
	"context"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/meta"
)

// dropSaveInterval is how long the count of dropped records may lag, and so how much of it a
// crash may lose. The first drop is saved at once.
const dropSaveInterval = time.Second

// upkeep is the background work of a store that has been written to.
type upkeep struct {
	cancel  context.CancelFunc
	working sync.WaitGroup
}

func (st *Store) startUpkeep() *upkeep {
	ctx, cancel := context.WithCancel(context.Background())
	u := &upkeep{cancel: cancel}
	u.working.Go(func() { st.keepSummaries(ctx) }) // apart, so that it delays no sync
	u.working.Go(func() {
		ticker := time.NewTicker(st.opts.SyncInterval)
		defer ticker.Stop()
		drops, rested := st.writers.Drops.Waiting, (<-chan time.Time)(nil)
		for {
			select {
			case <-drops:
				_ = st.saveDrops()
				drops, rested = nil, time.After(dropSaveInterval)
			case <-rested:
				drops = st.writers.Drops.Waiting
			case <-ticker.C:
				st.tend()
			case <-ctx.Done():
				return
			}
		}
	})
	return u
}

func (u *upkeep) stop() {
	if u != nil {
		u.cancel()
		u.working.Wait()
	}
}

// tend does one round of upkeep. An idle store writes nothing in it. Only a failed sync
// is kept for the caller: the rest loses no record, and is tried again next time.
func (st *Store) tend() {
	st.clock.Correct()
	st.writers.Tend()
	_, _, _, _ = st.foldLargeCrashFiles(), st.evictExpired(), st.saveDrops(), st.indexer.Update(context.Background())
}

// saveDrops moves the counts of dropped records into the meta file.
func (st *Store) saveDrops() error {
	return st.writers.Drops.Save(func(counts map[SessionID]uint64) error {
		return st.meta.Update(func(state *meta.State) error {
			for id, n := range counts {
				state.AddDropped(uint64(id), n)
			}
			return nil
		})
	})
}

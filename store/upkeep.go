package store

import (
	"context"
	"time"

	"github.com/profstore/profstore/internal/meta"
)

// upkeep is the background work of a store that has been written to.
type upkeep struct {
	quit chan struct{}
	done chan struct{}
}

func (st *Store) startUpkeep() *upkeep {
	u := &upkeep{quit: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(u.done)
		ticker := time.NewTicker(st.opts.SyncInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				st.tend()
			case <-u.quit:
				return
			}
		}
	}()
	return u
}

func (u *upkeep) stop() {
	if u != nil {
		close(u.quit)
		<-u.done
	}
}

// tend does one round of upkeep. An idle store writes nothing in it. Only a failed sync
// is kept for the caller: the rest loses no record, and is tried again next time.
func (st *Store) tend() {
	st.clock.Correct()
	st.writers.Tend()
	_, _, _, _ = st.foldLargeCrashFiles(), st.evictExpired(), st.countDropped(), st.indexer.Update(context.Background())
}

// countDropped moves the count of failed writes into the meta file.
func (st *Store) countDropped() error {
	n := st.writers.Dropped.Swap(0)
	if n == 0 {
		return nil
	}
	err := st.meta.Update(func(state *meta.State) error {
		state.DroppedWrites += n
		return nil
	})
	if err != nil {
		st.writers.Dropped.Add(n)
	}
	return err
}

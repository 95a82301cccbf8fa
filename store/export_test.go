package store

import (
	"context"

	"github.com/profstore/profstore/store/internal/history"
	"github.com/profstore/profstore/store/internal/pathsum"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/internal/write"
)

// ChunkReads returns how often st has opened a chunk to read its blocks.
func (st *Store) ChunkReads() uint64 { return st.source.ChunkReads.Load() }

// MaxWriters is the most chunks that a Store has open.
const MaxWriters = write.MaxWriters

// Tend does a round of upkeep now.
func (st *Store) Tend() { st.tend() }

// Summarise summarises every record, as if all were about to be evicted.
func (st *Store) Summarise() error {
	return st.summarise(context.Background(), history.Plan{Summarise: history.AtRisk, Incoming: 1 << 50})
}

// EvictAll evicts every chunk that is not live, and leaves the summaries.
func (st *Store) EvictAll() error {
	l, err := st.chunks.List()
	if err == nil {
		_, err = st.chunks.Remove(l.Chunks)
	}
	return err
}

// SummarisedFunctions returns the names in the files of summaries that call or are called.
func (st *Store) SummarisedFunctions() (names []string) {
	set, _ := st.source.Summaries.Load()
	defer set.Close()
	for _, f := range set.Files {
		w := summary.NewWorkspace()
		w.EachCall(f, func(caller, callee pathsum.FunctionID) {
			names = append(names, w.Names.Name(caller), w.Names.Name(callee))
		})
	}
	return names
}

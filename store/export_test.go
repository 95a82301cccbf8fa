package store

import "github.com/profstore/profstore/store/internal/write"

// ChunkReads returns how often st has opened a chunk to read its blocks.
func (st *Store) ChunkReads() uint64 { return st.source.ChunkReads.Load() }

// MaxWriters is the most chunks that a Store has open.
const MaxWriters = write.MaxWriters

// Tend does a round of upkeep now.
func (st *Store) Tend() { st.tend() }

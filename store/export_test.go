package store

// ChunkReads returns how often st has opened a chunk to read its blocks.
func (st *Store) ChunkReads() uint64 { return st.chunkReads.Load() }

// MaxLanes is the most chunks that a Store has open.
const MaxLanes = maxLanes

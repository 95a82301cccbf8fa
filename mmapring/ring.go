package mmapring

import (
	"errors"
	"sync"

	"github.com/profstore/profstore/chunkmgr"
)

// A Ring reads and writes the blocks in a Manager's chunks.
type Ring struct {
	chunks *chunkmgr.Manager

	mu      sync.Mutex // guards writer, except for Sync, and started
	writer  *Writer
	started bool
}

// New returns a Ring over the chunks of m. Close it if it has been written to.
func New(m *chunkmgr.Manager) *Ring {
	r := &Ring{chunks: m}
	r.writer = r.NewWriter(0)
	return r
}

// Append copies entry into the ring.
func (r *Ring) Append(entry []byte) (BlockIndex, error) {
	return r.Reserve(len(entry), func(dst []byte) int { return copy(dst, entry) })
}

// Reserve is [Writer.Reserve], moving to a new chunk when it has to. fill must not
// write to the Ring.
func (r *Ring) Reserve(size int, fill func(entry []byte) int) (BlockIndex, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.started {
		_ = r.Recover() // writing does not depend on it
		r.writer.Resume(isIntact)
		r.started = true
	}
	index, err := r.writer.reserve(size, false, fill)
	if err != nil && errors.Is(err, chunkmgr.ErrNoRoom) {
		return r.writer.reserve(size, true, fill)
	}
	return index, err
}

func isIntact(chunk *chunkmgr.Reader) bool {
	for _, err := range Scan(chunk, chunkmgr.HeaderSize, chunk.Published.End) {
		if err != nil {
			return false
		}
	}
	return true
}

// Recover ends each crashed chunk at its last good block, and gives back the space
// that its writer had reserved. The Ring's own first write calls it.
func (r *Ring) Recover() error { return r.chunks.Recover(intactExtent) }

// Sync makes every block written through the Ring survive power loss.
func (r *Ring) Sync() error { return r.writer.Sync() }

// Close syncs and ends writing. Reading stays possible.
func (r *Ring) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.started = true
	return r.writer.Close()
}

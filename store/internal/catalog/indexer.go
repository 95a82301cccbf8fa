package catalog

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
)

// IndexName is the name of the index in the store.
const IndexName = "index.db"

// checkpointBytes is how much of a live chunk may be left for each query to scan.
const checkpointBytes = 256 << 10

// IndexAllowance returns the part of a budget that is set aside for the index.
func IndexAllowance(maxBytes int64) int64 { return max(maxBytes/32, 64<<10) }

// An Indexer remembers how far the index covers each chunk, so that an update with
// nothing to add does not open it.
type Indexer struct {
	Source *Source

	mu      sync.Mutex // held for a whole update
	covered map[chunkmgr.Number]uint32
	wasFull bool
}

// Forget makes the next Update look at every chunk again.
func (x *Indexer) Forget() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.covered = nil
}

// Indexed returns the index's entry for a chunk, or nil.
func (src *Source) Indexed(n chunkmgr.Number) *index.Chunk {
	entries, _ := src.Index.Load(func(other index.ChunkNumber) bool { return other == index.ChunkNumber(n) })
	return entries[index.ChunkNumber(n)]
}

// Update brings the index up to date with the synced blocks of every writer, and
// rebuilds it if it is lost or damaged.
func (x *Indexer) Update(ctx context.Context) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if _, err := os.Stat(filepath.Join(x.Source.Chunks.Dir(), IndexName)); err != nil {
		x.covered = nil
	}
	err := x.extend(ctx)
	// A full index may be only fragmented, or too full even to delete from. That is worth
	// one fresh start in the life of a Store.
	if full := errors.Is(err, index.ErrFull) && !x.wasFull; full || errors.Is(err, index.ErrDamaged) {
		x.covered, x.wasFull = nil, x.wasFull || full
		if err = x.Source.Index.Remove(); err == nil {
			err = x.extend(ctx)
		}
	}
	return err
}

func (x *Indexer) extend(ctx context.Context) error {
	listing, err := x.Source.Chunks.List()
	if err != nil {
		return err
	}
	covered, behind := map[chunkmgr.Number]uint32{}, map[chunkmgr.Number]*chunkmgr.Info{}
	var newest chunkmgr.Number
	for i, c := range listing.Chunks {
		newest, covered[c.Number] = c.Number, max(x.covered[c.Number], chunkmgr.HeaderSize)
		if lag := int64(c.Synced.End) - int64(covered[c.Number]); lag > 0 && (c.State != chunkmgr.Live || lag > checkpointBytes) {
			behind[c.Number] = &listing.Chunks[i]
		}
	}
	if len(behind) == 0 {
		return nil
	}
	known, err := x.Source.Index.Load(func(n index.ChunkNumber) bool { return behind[chunkmgr.Number(n)] != nil })
	if err != nil {
		return err
	}
	var entries []*index.Chunk
	for n, c := range behind {
		if err := ctx.Err(); err != nil {
			return err
		}
		covered[n] = c.Synced.End
		old := known[index.ChunkNumber(n)]
		if old != nil && old.End >= c.Synced.End && old.Created == c.Created.UnixNano() {
			continue
		}
		// A damaged chunk stays out, so that each query meets the damage and says so.
		if entry, err := x.Source.ScanContents(c, old, c.Synced.End, nil); err == nil {
			entries = append(entries, entry)
		}
	}
	if len(entries) > 0 {
		gone := func(n index.ChunkNumber) bool { return covered[chunkmgr.Number(n)] == 0 && chunkmgr.Number(n) < newest }
		err = x.Source.Index.Update(entries, gone, IndexAllowance(listing.MaxBytes))
	}
	if err == nil || errors.Is(err, index.ErrFull) {
		x.covered = covered
	}
	return err
}

// Fit removes an index that is too large for a budget, since bbolt never shrinks.
func (x *Indexer) Fit(maxBytes int64) error {
	if stat, err := os.Stat(filepath.Join(x.Source.Chunks.Dir(), IndexName)); err == nil && stat.Size() > IndexAllowance(maxBytes) {
		return x.Source.Index.Remove()
	}
	return nil
}

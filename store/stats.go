package store

import (
	"context"
	"encoding/hex"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/mmapring"
)

// Stats describes a whole store.
type Stats struct {
	ID            string // random, and fixed when the store is created
	FormatVersion int
	Limits

	Bytes  int64 // on disk, as du counts them
	Chunks int
	// PinnedBytes is the size of the chunks that hold pinned sessions.
	PinnedBytes int64
	// SummaryBytes is the size of the summaries. SummariesOff says that no more are made.
	SummaryBytes int64
	SummariesOff bool

	// Start is the lowest index of a block, and End is just past the highest. Both are
	// zero if the store is empty.
	Start, End BlockIndex

	Pushed  uint64  // blocks ever written, the store's own definitions included
	Evicted Evicted // by budget, age or pruning
	Dropped uint64  // records that could not be written, such as on a full disk

	// LostBytes were committed to chunks that are still here, but had not been synced
	// when the power failed.
	LostBytes uint64
	// LastSkipped is the highest session ID that was passed over when a lost meta file was
	// rebuilt, or 0. Above it, each ID was handed out.
	LastSkipped SessionID
}

// Stats returns figures for the store, for the writes of all processes.
func (r *questions) Stats(ctx context.Context) (Stats, error) {
	cat, err := r.catalog(ctx)
	if err != nil {
		return Stats{}, err
	}
	l := cat.Listing
	stats := Stats{
		ID: hex.EncodeToString(cat.State.StoreID[:]), FormatVersion: meta.Version, Limits: Limits(l.Limits),
		Bytes: l.DiskBytes, Chunks: len(l.Chunks), PinnedBytes: cat.PinnedBytes(),
		Evicted: Evicted(l.Evicted), Dropped: cat.State.DroppedWrites + r.st.writers.Drops.Unsaved(),
		LastSkipped: SessionID(cat.State.LastSkipped),
	}
	if manifest, err := r.st.source.Summaries.Manifest(); err == nil { // verify reports a damaged one
		stats.SummaryBytes, stats.SummariesOff = manifest.Bytes(), manifest.Off
	}
	ring := mmapring.StateOf(l)
	stats.Start, stats.End, stats.Pushed = ring.Start, ring.End, ring.Pushed
	for _, c := range l.Chunks {
		stats.LostBytes += uint64(c.LostBytes)
	}
	return stats, cat.Damage.Err()
}

package mmapring

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/profstore/profstore/chunkmgr"
)

// ReadAt returns a copy of the entry at an index. It fails with ErrEvicted if the
// block is gone, ErrBadIndex if there never was one, and [chunkmgr.ErrDamaged] if
// it has been corrupted.
func (r *Ring) ReadAt(i BlockIndex) ([]byte, error) {
	entry, err := r.readAt(i)
	if err != nil {
		return nil, fmt.Errorf("block %v: %w", i, err)
	}
	return entry, nil
}

func (r *Ring) readAt(i BlockIndex) ([]byte, error) {
	if i.Offset() < chunkmgr.HeaderSize {
		return nil, ErrBadIndex
	}
	chunk, err := r.chunks.OpenChunk(i.Chunk())
	if errors.Is(err, chunkmgr.ErrNoChunk) {
		return nil, ErrBadIndex
	} else if err != nil {
		return nil, err
	}
	defer chunk.Close()
	switch {
	case i.Offset() >= chunk.Published.End && i.Offset()-chunk.Published.End < chunk.LostBytes:
		return nil, &chunkmgr.DamageError{Path: chunk.Path, Offset: chunk.Published.End, Unsynced: true, Cause: errCutOff}
	case i.Offset() >= chunk.Published.End:
		return nil, ErrBadIndex
	case i.Offset() < chunk.Floor.End:
		return nil, ErrEvicted
	}
	w := window{chunk: chunk, end: chunk.Published.End, readAhead: 256}
	if block, err := w.block(i.Offset()); err == nil {
		return block.Entry, nil
	}
	// Only a walk from the start tells a damaged block from the middle of a sound one.
	for block, err := range Scan(chunk, chunk.Floor.End, chunk.Published.End) {
		if block.Next > i {
			if err != nil {
				return nil, err
			}
			break
		}
	}
	return nil, ErrBadIndex
}

// Blocks yields the blocks at or after from, in the order of their indices. from
// need not be the index of a block, and zero means the start. Each Entry is valid
// only until the next.
//
// Damage is yielded as an error, and iteration goes on if the loop does. Chunks that
// are evicted meanwhile are passed over.
func (r *Ring) Blocks(ctx context.Context, from BlockIndex) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		listing, err := r.chunks.List()
		if err != nil {
			yield(Block{}, err)
			return
		}
		for _, c := range listing.Chunks {
			if err := ctx.Err(); err != nil {
				yield(Block{}, err)
				return
			}
			if c.Number >= from.Chunk() && !r.yieldChunk(c.Number, from, yield) {
				return
			}
		}
	}
}

func (r *Ring) yieldChunk(n chunkmgr.Number, from BlockIndex, yield func(Block, error) bool) bool {
	chunk, err := r.chunks.OpenChunk(n)
	if err != nil {
		return errors.Is(err, ErrEvicted) || errors.Is(err, chunkmgr.ErrNoChunk) || yield(Block{}, err)
	}
	defer chunk.Close()
	if chunk.Damage != nil && !yield(Block{}, chunk.Damage) {
		return false
	}
	for block, err := range Scan(chunk, chunk.Floor.End, chunk.Published.End) {
		if (block.Index >= from || err != nil && block.Next > from) && !yield(block, err) {
			return false
		}
	}
	return true
}

// Seek returns the index of the first block at or after i, or the end of the ring if
// there is none. clamped says that i itself pointed into evicted blocks.
func (r *Ring) Seek(ctx context.Context, i BlockIndex) (at BlockIndex, clamped bool, err error) {
	_, err = r.readAt(i)
	if err == nil {
		return i, false, nil
	}
	clamped = errors.Is(err, ErrEvicted)
	state, err := r.State() // taken first, so that a block written meanwhile is not passed
	if err != nil {
		return 0, clamped, err
	}
	for block, err := range r.Blocks(ctx, i) {
		if !errors.Is(err, chunkmgr.ErrDamaged) {
			return block.Index, clamped, err
		}
	}
	return state.End, clamped, nil
}

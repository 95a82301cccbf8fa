package mmapring

import (
	"errors"
	"math"

	"github.com/profstore/profstore/chunkmgr"
)

// State describes a ring at about one moment.
type State struct {
	// Start is the lowest index of a block, and End is just past the highest. Both
	// are zero if the ring is empty.
	Start, End BlockIndex
	// Pushed counts every block ever written, and Cleared those evicted or cleared.
	// The ring holds the difference.
	Pushed, Cleared uint64
}

// State returns the ring's range and counts, for the writes of all processes.
func (r *Ring) State() (State, error) {
	listing, err := r.chunks.List()
	if err != nil {
		return State{}, err
	}
	return StateOf(listing), nil
}

// StateOf returns the State of the ring whose chunks were listed.
func StateOf(listing *chunkmgr.Listing) State {
	s := State{Pushed: listing.Evicted.Blocks, Cleared: listing.Evicted.Blocks}
	for _, c := range listing.Chunks {
		s.Pushed += uint64(c.Published.Blocks)
		s.Cleared += uint64(c.Floor.Blocks)
		if c.Floor.End < c.Published.End {
			if s.Start == 0 {
				s.Start = IndexOf(c.Number, c.Floor.End)
			}
			s.End = IndexOf(c.Number, c.Published.End)
		}
	}
	return s
}

// Clear removes every block. Indices go on rising.
func (r *Ring) Clear() error { return r.ClearBefore(math.MaxUint64) }

// ClearBefore removes the blocks whose index is below i. Blocks written later are
// never affected, whatever their index. Space comes back a whole chunk at a time.
func (r *Ring) ClearBefore(i BlockIndex) error {
	listing, err := r.chunks.List()
	if err != nil {
		return err
	}
	var whole []chunkmgr.Info
	for _, c := range listing.Chunks {
		if c.Number > i.Chunk() {
			break
		}
		floor := c.Published
		if IndexOf(c.Number, floor.End) > i {
			if floor, err = r.extentBefore(i); err != nil {
				return err
			}
		}
		if floor.End == c.Published.End {
			floor, whole = c.Published, append(whole, c)
		}
		// A live or parked chunk may outlast Remove, so its blocks are hidden as well.
		if floor != c.Published || c.State == chunkmgr.Live || c.State == chunkmgr.Parked {
			if err := r.chunks.RaiseFloor(c.Number, floor); err != nil {
				return err
			}
		}
	}
	_, err = r.chunks.Remove(whole)
	return err
}

// extentBefore returns the blocks of i's chunk that start below i.
func (r *Ring) extentBefore(i BlockIndex) (chunkmgr.Extent, error) {
	if i.Offset() <= chunkmgr.HeaderSize {
		return chunkmgr.Extent{}, nil
	}
	chunk, err := r.chunks.OpenChunk(i.Chunk())
	if errors.Is(err, ErrEvicted) {
		return chunkmgr.Extent{}, nil
	} else if err != nil {
		return chunkmgr.Extent{}, err
	}
	defer chunk.Close()
	extent := chunk.Floor
	for block := range Scan(chunk, extent.End, chunk.Published.End) { // damage is cleared like a block
		if block.Index >= i {
			break
		}
		extent = chunkmgr.Extent{End: block.Next.Offset(), Blocks: extent.Blocks + 1}
	}
	return extent, nil
}

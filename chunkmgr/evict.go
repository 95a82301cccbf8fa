package chunkmgr

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/internal/sys"
)

// claim returns how much of the budget a chunk takes. A live one takes all that it
// may grow to, and a page for the file system's map of it, so that growing needs
// nobody's consent.
func (c *Info) claim() int64 {
	if c.State == Live {
		return max(int64(c.header.capacity)+pageSize, c.DiskBytes)
	}
	return c.DiskBytes
}

// excess returns by how many bytes the claims exceed the budget.
func (l *Listing) excess() int64 {
	total := l.overhead
	for i := range l.Chunks {
		total += l.Chunks[i].claim()
	}
	return total - l.MaxBytes
}

// Room returns how much of the budget is not claimed. It is negative if the store is over it.
func (l *Listing) Room() int64 { return -l.excess() }

// liveClaims returns how much of the budget is beyond eviction because it is being written.
func (l *Listing) liveClaims() (total int64) {
	for i := range l.Chunks {
		if l.Chunks[i].State == Live {
			total += l.Chunks[i].claim()
		}
	}
	return total
}

// victims picks the chunks older than maxAge, and more until excess bytes are
// freed. It also returns the excess that is left.
func (m *Manager) victims(l *Listing, excess int64, maxAge time.Duration) ([]Info, int64) {
	var victims []Info
	groups := m.groupsIn(l)
	candidates := l.Chunks
	if excess > 0 {
		candidates = m.evictionOrder(l, groups)
	}
	for _, c := range candidates {
		if expired := maxAge > 0 && time.Since(c.Written) > maxAge; !expired && excess <= 0 {
			continue
		}
		for _, taken := range m.take(groups[c.Number]) {
			victims = append(victims, taken)
			excess -= taken.claim()
		}
	}
	return victims, excess
}

// A group is a chunk, followed by those that are attached to it.
type group []Info

func (g group) claim() (total int64) {
	for i := range g {
		total += g[i].claim()
	}
	return total
}

// groupsIn returns the groups by the number of their first chunk. A chunk that is attached to
// one that has gone is a group of its own.
func (m *Manager) groupsIn(l *Listing) map[Number]group {
	groups := make(map[Number]group, len(l.Chunks))
	for _, c := range l.Chunks {
		first := c.Number
		if m.opts.AttachedTo != nil {
			if owner := m.opts.AttachedTo(c); groups[owner] != nil {
				first = owner
			}
		}
		groups[first] = append(groups[first], c)
	}
	return groups
}

// take withdraws the chunks of a group, unless it is to be kept, and returns them.
func (m *Manager) take(g group) []Info {
	if len(g) == 0 || g[0].State == Live || m.opts.Keep != nil && m.opts.Keep(g[0]) || !m.withdraw(g[0]) {
		return nil
	}
	taken := []Info{g[0]}
	for _, attached := range g[1:] {
		if m.withdraw(attached) {
			taken = append(taken, attached)
		}
	}
	return taken
}

// withdraw makes sure that nobody writes to c again, and reports whether c is
// still what the caller saw.
func (m *Manager) withdraw(c Info) bool {
	if c.State != Parked {
		return c.State != Live && (c.State != Unreadable || !c.attended)
	}
	r, err := m.openChunk(c.Number, os.O_RDWR)
	if err != nil {
		return false
	}
	defer r.Close()
	if r.attended || r.State == Crashed || r.Published != c.Published {
		return false
	}
	r.header.state = Sealed
	return r.header.writeTo(r.file) == nil
}

// evict removes the chunks that choose returns. The choice is made inside an update
// of the meta file, so each chunk is counted once and no new pin is missed.
func (m *Manager) evict(choose func(*meta.State, *Listing) ([]Info, error)) (freed Totals, err error) {
	var doomed []Number
	err = m.update(func(state *meta.State) error {
		l, err := m.List()
		if err != nil {
			return err
		}
		victims, err := choose(state, l)
		freed, doomed = Totals{}, l.leftovers
		for _, c := range victims {
			retire(state, c.Number)
			doomed = append(doomed, c.Number)
			if c.Published.Blocks > 0 || c.Damage != nil {
				freed.Chunks++
				freed.Blocks += uint64(c.Published.Blocks)
				freed.Bytes += uint64(c.DiskBytes)
			}
		}
		state.EvictedChunks += freed.Chunks
		state.EvictedBlocks += freed.Blocks
		state.EvictedBytes += freed.Bytes
		return err
	})
	if err != nil {
		return Totals{}, err
	}
	m.unlink(doomed)
	return freed, nil
}

func retire(state *meta.State, n Number) {
	state.Present.Remove(uint64(n))
	state.Retired.Add(uint64(n))
	delete(state.Floors, uint32(n))
}

// unlink removes the files of retired chunks. One that will not go must not stop writing,
// and is tried again at each eviction.
func (m *Manager) unlink(retired []Number) {
	for _, n := range retired {
		probe.Reached(probe.ChunkRetired)
		_ = os.Remove(m.path(n))
	}
}

var errNumberTaken = errors.New("the chunk was retired before it was used")

// admit confirms chunk n, whose header already claims its capacity, and evicts
// until all claims fit. If they cannot, it evicts nothing.
func (m *Manager) admit(n Number) error {
	_, err := m.evict(func(state *meta.State, l *Listing) ([]Info, error) {
		if state.Retired.Has(uint64(n)) {
			return nil, errNumberTaken
		}
		state.Present.Add(uint64(n))
		victims, excess := m.victims(l, l.excess(), l.MaxAge)
		if excess > 0 {
			return nil, fmt.Errorf("%w: its budget of %s is %s short, and all that it holds is pinned or still being written",
				ErrFull, size(l.MaxBytes), size(excess))
		}
		return victims, nil
	})
	return err
}

// Trim evicts chunks until the store is within the limits, as far as live and kept
// chunks allow. A limit of zero does not apply, and the stored ones stay as they are.
func (m *Manager) Trim(to Limits) (Totals, error) {
	return m.evict(func(_ *meta.State, l *Listing) ([]Info, error) {
		var excess int64
		if to.MaxBytes > 0 {
			excess = max(l.DiskBytes-l.excused-to.MaxBytes, l.excess())
		}
		victims, _ := m.victims(l, excess, to.MaxAge)
		return victims, nil
	})
}

// MakeRoom evicts chunks until the budget has so many bytes to spare, as far as live and kept
// chunks allow.
func (m *Manager) MakeRoom(bytes int64) (Totals, error) {
	return m.evict(func(_ *meta.State, l *Listing) ([]Info, error) {
		victims, _ := m.victims(l, l.excess()+bytes, 0)
		return victims, nil
	})
}

// Evict evicts the given chunks, except those that are live, kept, attached to one that stays,
// or have grown since they were listed.
func (m *Manager) Evict(chunks []Info) (Totals, error) {
	return m.evict(func(_ *meta.State, l *Listing) (victims []Info, _ error) {
		groups := m.groupsIn(l)
		for _, c := range l.unchanged(chunks) {
			victims = append(victims, m.take(groups[c.Number])...)
		}
		return victims, nil
	})
}

// Remove evicts the given chunks, except those that are live or have grown since
// they were listed. It asks neither Options.Keep nor Options.AttachedTo.
func (m *Manager) Remove(chunks []Info) (Totals, error) {
	return m.evict(func(_ *meta.State, l *Listing) ([]Info, error) {
		return slices.DeleteFunc(l.unchanged(chunks), func(c Info) bool { return !m.withdraw(c) }), nil
	})
}

// unchanged returns the present state of those earlier chunks that have not grown.
func (l *Listing) unchanged(earlier []Info) []Info {
	ends := make(map[Number]uint32, len(earlier))
	for _, c := range earlier {
		ends[c.Number] = c.Published.End
	}
	return slices.DeleteFunc(slices.Clone(l.Chunks), func(c Info) bool { return c.Published.End > ends[c.Number] })
}

// RaiseFloor hides the given prefix of a chunk from readers, for good.
func (m *Manager) RaiseFloor(n Number, floor Extent) error {
	return m.update(func(state *meta.State) error {
		if !state.Retired.Has(uint64(n)) && floor.End > state.Floors[uint32(n)].End {
			state.Floors[uint32(n)] = meta.Floor(floor)
		}
		return nil
	})
}

// releaseTail gives back the reserved space after end. A file system that cannot
// do so keeps the space, and the budget goes on counting it.
func releaseTail(f *os.File, end uint32) { _ = sys.ReleaseTail(f, roundUp(int64(end))) }

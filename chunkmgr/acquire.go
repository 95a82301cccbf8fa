package chunkmgr

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/internal/sys"
)

// create returns a new chunk that takes need bytes at once, and is as large as
// want if the budget is generous.
func (m *Manager) create(tag Tag, need int, want int64) (*chunk, error) {
	if m.opts.ReadOnly {
		return nil, ErrReadOnly
	}
	if need > MaxWrite {
		return nil, fmt.Errorf("%w: %s in one write, and the limit is %s", ErrTooLarge, size(int64(need)), size(MaxWrite))
	}
	state, err := m.state()
	if err != nil {
		return nil, err
	}
	if int64(need) > state.MaxBytes {
		return nil, fmt.Errorf("%w: %s is %w for its budget of %s", ErrFull, size(int64(need)), ErrTooLarge, size(state.MaxBytes))
	}
	if want > 0 { // or a few fast writers would take the whole budget between them
		if l, err := m.List(); err != nil || l.liveClaims() > l.MaxBytes/4 {
			want = 0
		}
	}
	now := time.Now().UnixNano()
	h := header{
		identity:  identity{storeID: m.storeID, tag: tag, created: now, capacity: limitsOf(state).capacity(need, want)},
		published: emptyExtent,
		status:    status{written: now, writer: m.writer, synced: emptyExtent, state: Live},
	}
	if err := makeDir(filepath.Join(m.dir, chunksDir)); err != nil { // somebody may have emptied the store by hand
		return nil, err
	}
	for n := highestNumber(state) + 1; n <= math.MaxUint32; n = max(n, highestNumber(state)) + 1 {
		h.number = Number(n)
		c, err := m.createAs(h)
		if !errors.Is(err, fs.ErrExist) && !errors.Is(err, errNumberTaken) {
			return c, err
		}
		if state, err = m.state(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: it has used every chunk number", ErrFull)
}

func highestNumber(state *meta.State) uint64 { return max(state.Present.Max(), state.Retired.Max()) }

// createAs claims the number in h by creating its file.
func (m *Manager) createAs(h header) (_ *chunk, err error) {
	f, err := meta.Access(m.dir).Create(m.path(h.number), os.O_RDWR)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_, _ = f.Close(), os.Remove(f.Name())
		}
	}()
	probe.Reached(probe.ChunkClaimed)
	if locked, err := lockSoon(f); err != nil {
		return nil, err
	} else if !locked {
		return nil, errNumberTaken
	}
	if _, err := f.WriteAt(h.encode(), 0); err != nil {
		return nil, err
	}
	if err := errors.Join(sys.Sync(f), sys.SyncDir(filepath.Dir(f.Name()))); err != nil {
		return nil, err
	}
	probe.Reached(probe.ChunkCreated)
	c, err := mapChunk(f, h)
	if err != nil {
		return nil, err
	}
	if err := m.admit(h.number); err != nil {
		return nil, errors.Join(err, c.mem.Unmap())
	}
	return c, nil
}

// lockSoon locks f for writing, waiting out a reader's glance but not a stopped one.
func lockSoon(f *os.File) (locked bool, err error) {
	for try := 0; try < 8 && !locked && err == nil; try++ {
		time.Sleep(time.Duration(try) * 200 * time.Microsecond)
		locked, err = sys.TryLock(f, sys.Exclusive)
	}
	return locked, err
}

// resume returns the newest young parked chunk with the tag that accept takes, or nil.
func (m *Manager) resume(tag Tag, accept func(*Reader) bool) *chunk {
	l, err := m.List()
	if err != nil || m.opts.ReadOnly {
		return nil
	}
	for _, c := range slices.Backward(l.Chunks) {
		young := time.Since(c.Created) < l.Lifetime()
		// A chunk made under a larger budget would claim too much of this one.
		affordable := int64(c.header.capacity) <= l.MaxBytes/2
		if c.State == Parked && c.header.tag == tag && young && affordable && c.Published.End < c.header.capacity/4*3 {
			if resumed := m.reopen(c.Number, accept); resumed != nil {
				return resumed
			}
		}
	}
	return nil
}

// reopen returns nil on any failure, since a new chunk will do as well.
func (m *Manager) reopen(n Number, accept func(*Reader) bool) (c *chunk) {
	f, err := os.OpenFile(m.path(n), os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	defer func() {
		if c == nil {
			_ = f.Close()
		}
	}()
	if locked, _ := lockSoon(f); !locked {
		return nil
	}
	info, err := m.describe(f, n, false)
	if err != nil || info.State != Parked || !accept(&Reader{Info: info, file: f}) {
		return nil
	}
	h := info.header
	h.state, h.writer = Live, m.writer
	if c, err = mapChunk(f, h); err != nil {
		return nil
	}
	// Marked live first, so that blocks torn by power loss are not taken for damage.
	marked := h.writeTo(f) == nil && sys.Sync(f) == nil
	probe.Reached(probe.ChunkResumed)
	if !marked || m.admit(n) != nil {
		_, _ = info.header.writeTo(f), c.mem.Unmap()
		return nil
	}
	return c
}

// discard removes a chunk that holds no blocks.
func (m *Manager) discard(c *chunk) error {
	err := m.update(func(state *meta.State) error {
		retire(state, c.number)
		return nil
	})
	if err := errors.Join(err, c.close()); err != nil {
		return err
	}
	m.unlink([]Number{c.number})
	return nil
}

package chunkmgr

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/edsrzf/mmap-go"

	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/internal/sys"
)

// A chunk is a locked file, mapped for writing. The mapping spans its capacity,
// but the file grows in steps, and only reserved bytes may be touched.
type chunk struct {
	identity
	file *os.File
	mem  mmap.MMap

	end      Extent        // what is published; the writing goroutine's own copy
	reserved atomic.Uint32 // bytes that have disk behind them
	broken   atomic.Bool   // it faulted or failed to sync, so it takes no more blocks

	inUse   sync.RWMutex // read-held by background work, so that close waits for it
	growing sync.Mutex   // orders changes to the file's size
	syncing sync.Mutex   // guards syncErr, and is held for a whole sync
	syncErr error        // kept, since the kernel reports a lost write only once

	mu      sync.Mutex // guards the fields below; never held during a sync
	status  status
	stamped Extent // what was published when status.written was set
}

func mapChunk(f *os.File, h header) (*chunk, error) {
	mem, err := mmap.MapRegion(f, int(h.capacity), mmap.RDWR, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", f.Name(), err)
	}
	sys.ExpectTrickle(mem)
	c := &chunk{identity: h.identity, file: f, mem: mem, end: h.published, status: h.status, stamped: h.published}
	c.reserved.Store(h.published.End)
	return c, nil
}

// put lets fill write size reserved bytes, and publishes them if it succeeds.
func (c *chunk) put(size int, fill Fill) (err error) {
	defer sys.Arm().Catch(&err)
	from := c.end.End
	to := from + uint32(size)
	blocks, err := fill(c.number, from, c.mem[from:to:to])
	if err != nil {
		return err
	}
	end := Extent{End: to, Blocks: c.end.Blocks + blocks}
	publishedWord(c.mem).Store(littleEndian(end.word()))
	c.end = end
	return nil
}

// failed returns the error of a put, and takes the chunk out of use after a fault.
func (c *chunk) failed(err error) error {
	if !errors.Is(err, sys.ErrFault) {
		return err
	}
	c.broken.Store(true)
	return fmt.Errorf("write %s: %w", c.file.Name(), err)
}

// reserve puts disk behind the chunk's first n bytes, or all of it if it is smaller.
func (c *chunk) reserve(n int64) error {
	c.growing.Lock()
	defer c.growing.Unlock()
	from, to := int64(c.reserved.Load()), min(roundUp(n), int64(c.capacity))
	if to <= from || c.state() != Live {
		return nil
	}
	// Growing a truncated file would paper over the loss with zeros.
	if err := c.checkFile(); err != nil {
		return err
	}
	if err := sys.Reserve(c.file, from, to); err != nil {
		return err
	}
	c.reserved.Store(uint32(to))
	return nil
}

// checkFile finds the truncations that no fault reveals, and a deletion.
func (c *chunk) checkFile() error {
	reserved := int64(c.reserved.Load())
	stat, err := c.file.Stat()
	switch {
	case err != nil:
		return err
	case stat.Size() < reserved:
		err = fmt.Errorf("%s: %w", c.file.Name(), sys.ErrFault)
	case sys.Unlinked(stat) && c.state() == Live: // once it is sealed, it may be evicted
		err = &DamageError{Path: c.file.Name(), Cause: errors.New("the file was deleted while it was being written")}
	default:
		return nil
	}
	c.broken.Store(true)
	return err
}

// prepare readies [from, to) in the background. A failure is left for the writer
// to meet, if it gets that far.
func (c *chunk) prepare(from, to int64, populate bool) {
	c.inUse.RLock()
	defer c.inUse.RUnlock()
	if c.mem == nil || c.reserve(to) != nil || !populate {
		return
	}
	if from, to = roundDown(from), min(to, int64(c.reserved.Load())); from < to {
		sys.Populate(c.mem[from:to])
	}
}

func (c *chunk) state() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status.state
}

// setStatus changes the status in the file, where published is the present extent.
func (c *chunk) setStatus(published Extent, change func(*status)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if published.End > c.stamped.End {
		c.stamped, c.status.written = published, time.Now().UnixNano()
	}
	change(&c.status)
	return c.status.writeTo(c.file)
}

// sync makes the published blocks survive power loss. With nothing new it writes nothing.
func (c *chunk) sync() error {
	c.inUse.RLock()
	defer c.inUse.RUnlock()
	c.syncing.Lock()
	defer c.syncing.Unlock()
	if c.mem == nil || c.syncErr != nil {
		return c.syncErr
	}
	if c.syncErr = c.flush(); c.syncErr != nil {
		c.broken.Store(true)
	}
	return c.syncErr
}

func (c *chunk) flush() error {
	if err := c.checkFile(); err != nil {
		return err
	}
	published, err := loadPublished(c.mem)
	if err != nil {
		return fmt.Errorf("sync %s: %w", c.file.Name(), err)
	}
	c.mu.Lock()
	synced := c.status.synced
	c.mu.Unlock()
	if published == synced {
		return nil
	}
	if err := sys.SyncMapped(c.file, c.mem[:min(published.End, c.capacity)]); err != nil {
		return err
	}
	probe.Reached(probe.ChunkFlushed)
	// The new status may reach the disk late; it is only ever an understatement.
	return c.setStatus(published, func(s *status) { s.synced = published })
}

// seal ends writing, and names the chunk where it goes on. The caller still has to
// sync and close.
func (c *chunk) seal(next Number) error {
	c.growing.Lock() // from here on, the budget counts only what is reserved
	defer c.growing.Unlock()
	return c.setStatus(c.end, func(s *status) { s.state, s.next = Sealed, next })
}

// park syncs and closes the chunk so that a later writer may resume it.
func (c *chunk) park() error { return c.leave(Parked) }

// leave syncs and closes the chunk, in a state.
func (c *chunk) leave(state State) error {
	err := c.sync()
	if err == nil && !c.broken.Load() {
		err = c.setStatus(c.end, func(s *status) { s.state = state })
	}
	return errors.Join(err, c.close())
}

func (c *chunk) close() error {
	c.inUse.Lock()
	defer c.inUse.Unlock()
	err := c.mem.Unmap()
	releaseTail(c.file, c.end.End)
	return errors.Join(err, sys.Unlock(c.file), c.file.Close())
}

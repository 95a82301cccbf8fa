package chunkmgr

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/profstore/profstore/internal/probe"
)

// A Fill writes all of tail, which is mapped memory at the given offset of a chunk,
// and returns how many blocks that was. tail is valid only during the call. If a
// Fill fails or panics, nothing is published.
type Fill func(chunk Number, offset uint32, tail []byte) (blocks uint32, err error)

var errNegativeSize = errors.New("negative size")

// maxSealing bounds the full chunks that wait for the disk. Past it, rotation waits.
const maxSealing = 16

// A Writer appends to one chunk after another. In the background it reserves disk
// ahead of itself, creates the next chunk, and syncs the full ones.
//
// Sync and LastLoss may be called at any time. All other calls need the caller's own lock.
type Writer struct {
	m      *Manager
	tag    Tag
	closed bool

	checkAt uint32 // a write that ends past this offset takes the slow path
	pace    pace
	spare   chan *chunk // delivers the next chunk; nil if none is ordered

	background sync.WaitGroup
	sealSlots  chan struct{}

	mu      sync.Mutex // guards the fields below against Sync
	current *chunk
	sealing []*chunk
	sealErr error  // from the background, until Sync or Close reports it
	lost    Number // the latest chunk that failed to sync
	lostErr error
}

// NewWriter returns a Writer that has no chunk until Resume or Rotate gives it one.
func (m *Manager) NewWriter(tag Tag) *Writer {
	return &Writer{m: m, tag: tag, sealSlots: make(chan struct{}, maxSealing)}
}

// Resume goes on in a young parked chunk of the Writer's tag, and reports whether it
// found one. accept sees each candidate, already locked, and may refuse it.
func (w *Writer) Resume(accept func(*Reader) bool) bool {
	if w.closed || w.current != nil {
		return false
	}
	c := w.m.resume(w.tag, accept)
	if c != nil {
		w.use(c)
	}
	return c != nil
}

// Position returns the current chunk and the offset of the next write, or zeros.
func (w *Writer) Position() (Number, uint32) {
	if w.current == nil {
		return 0, 0
	}
	return w.current.number, w.current.end.End
}

// Age returns how long ago the current chunk was created, or zero.
func (w *Writer) Age() time.Duration {
	if w.current == nil {
		return 0
	}
	return time.Since(time.Unix(0, w.current.created))
}

// Put has fill write size bytes at the end of the current chunk, and publishes
// them. Once it returns they survive the death of the process. It fails with
// ErrNoRoom if they need a new chunk.
func (w *Writer) Put(size int, fill Fill) error {
	c := w.current
	if c == nil || size < 0 || int64(c.end.End)+int64(size) > int64(w.checkAt) || c.broken.Load() {
		if err := w.makeReady(size); err != nil {
			return err
		}
	}
	if err := c.put(size, fill); err != nil {
		return c.failed(err)
	}
	return nil
}

// makeReady reserves disk for a write, and starts the work that later ones need.
func (w *Writer) makeReady(size int) error {
	c := w.current
	switch {
	case w.closed:
		return ErrClosed
	case size < 0:
		return errNegativeSize
	case c == nil || c.broken.Load() || size > int(c.capacity-c.end.End):
		return ErrNoRoom
	}
	end := int64(c.end.End) + int64(size)
	step, fast := w.pace.observe(end)
	if end > int64(c.reserved.Load()) && c.reserve(end+step) != nil {
		// The disk may still have room for this write alone.
		if err := c.reserve(end); errors.Is(err, syscall.EFBIG) { // under ulimit -f, the chunk is full
			return ErrNoRoom
		} else if err != nil {
			return err
		}
	}
	w.checkAt = uint32(min(end+step/2, int64(c.reserved.Load())))
	if from, to := w.pace.ahead(end, step); from < min(to, int64(c.capacity)) {
		w.background.Go(func() { c.prepare(from, to, fast) })
	}
	if left := int64(c.capacity) - end; w.spare == nil && (left < int64(c.capacity)/8 || fast && end > step) {
		w.orderSpare(step, fast)
	}
	return nil
}

func (w *Writer) orderSpare(step int64, fast bool) {
	var want int64
	if fast {
		want = 2 * int64(w.current.capacity)
	}
	delivery := make(chan *chunk, 1)
	w.spare = delivery
	w.background.Go(func() {
		c, err := w.m.create(w.tag, 0, want)
		if err == nil {
			c.prepare(0, 2*step, fast)
		}
		delivery <- c // after a failure, Rotate tries again and reports it
	})
}

// takeSpare waits for the spare chunk, if one is ordered, and returns it or nil.
func (w *Writer) takeSpare() *chunk {
	if w.spare == nil {
		return nil
	}
	c := <-w.spare
	w.spare = nil
	return c
}

// Rotate is Put into a new chunk. The old one stays live until those first bytes
// are published, and stays current if Rotate fails.
func (w *Writer) Rotate(size int, fill Fill) (err error) {
	if w.closed {
		return ErrClosed
	}
	if size < 0 {
		return errNegativeSize
	}
	next := w.takeSpare()
	if next != nil && (size > int(next.capacity-HeaderSize) || next.broken.Load()) {
		if err := w.m.discard(next); err != nil {
			return err
		}
		next = nil
	}
	if next == nil {
		if next, err = w.m.create(w.tag, size, 0); err != nil {
			return err
		}
	}
	// It is the spare until the write succeeds, even if fill panics.
	w.spare = make(chan *chunk, 1)
	w.spare <- next
	if err := next.reserve(HeaderSize + int64(size)); err != nil {
		return err
	}
	if err := next.put(size, fill); err != nil {
		return next.failed(err)
	}
	w.spare = nil
	if w.current != nil {
		probe.Reached(probe.ChunkEntered)
		w.seal(w.current, next.number)
	}
	w.use(next)
	return nil
}

func (w *Writer) use(c *chunk) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.current, w.checkAt = c, 0
	w.pace.enter(int64(c.end.End))
}

func (w *Writer) seal(c *chunk, next Number) {
	// Once it is sealed, a deletion looks like an eviction.
	err := errors.Join(c.checkFile(), c.seal(next))
	probe.Reached(probe.ChunkSealed)
	w.sealSlots <- struct{}{}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sealErr = cmp.Or(w.sealErr, err)
	w.noteLoss(c, err)
	w.sealing = append(w.sealing, c)
	w.background.Go(func() {
		err := errors.Join(c.sync(), c.close())
		<-w.sealSlots
		w.mu.Lock()
		defer w.mu.Unlock()
		w.sealing = slices.DeleteFunc(w.sealing, func(other *chunk) bool { return other == c })
		w.sealErr = cmp.Or(w.sealErr, err)
		w.noteLoss(c, err)
	})
}

// noteLoss remembers the error of a chunk's sync, if there is one. w.mu is held.
func (w *Writer) noteLoss(c *chunk, err error) {
	if err != nil && c.number > w.lost {
		w.lost, w.lostErr = c.number, err
	}
}

// LastLoss returns the latest chunk that has failed to sync and the cause, or 0 and nil. Sync tells
// only its next caller of a full chunk that was lost, which is not enough if several share the Writer.
func (w *Writer) LastLoss() (Number, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost, w.lostErr
}

// Sync makes everything published so far survive power loss.
func (w *Writer) Sync() error {
	w.mu.Lock()
	unsynced, err := append(slices.Clone(w.sealing), w.current), w.sealErr
	w.sealErr = nil
	w.mu.Unlock()
	for _, c := range unsynced {
		if c == nil {
			continue
		}
		if cause := c.sync(); cause != nil {
			err = errors.Join(err, cause)
			w.mu.Lock()
			w.noteLoss(c, cause)
			w.mu.Unlock()
		}
	}
	return err
}

// Close syncs, parks the current chunk and ends all background work.
func (w *Writer) Close() (err error) {
	if w.closed {
		return ErrClosed
	}
	w.closed = true
	w.background.Wait()
	if c := w.takeSpare(); c != nil {
		err = w.m.discard(c)
	}
	if attachedTo := w.m.opts.AttachedTo; w.current != nil && attachedTo != nil && attachedTo(Info{Tag: w.tag}) != 0 {
		// Nobody resumes it, and a listing need not look at a sealed chunk twice.
		err = errors.Join(err, w.current.leave(Sealed))
	} else if w.current != nil {
		err = errors.Join(err, w.current.park())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.current = nil
	return errors.Join(err, w.sealErr)
}

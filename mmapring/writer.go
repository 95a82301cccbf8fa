package mmapring

import (
	"fmt"
	"time"

	"github.com/profstore/profstore/chunkmgr"
)

// A Writer appends blocks and leaves rotation to its caller: a write that does not
// fit fails with [chunkmgr.ErrNoRoom].
//
// Sync and LastLoss may be called at any time. All other calls need the caller's own lock.
type Writer struct {
	chunks *chunkmgr.Writer
}

// NewWriter returns a Writer that has no chunk until Resume or Rotate gives it one.
func (r *Ring) NewWriter(tag chunkmgr.Tag) *Writer { return &Writer{r.chunks.NewWriter(tag)} }

// Resume is [chunkmgr.Writer.Resume].
func (w *Writer) Resume(accept func(*chunkmgr.Reader) bool) bool { return w.chunks.Resume(accept) }

// End returns the index that the next block gets if it fits, or zero with no chunk.
func (w *Writer) End() BlockIndex { return IndexOf(w.chunks.Position()) }

// Age returns how long ago the current chunk was created.
func (w *Writer) Age() time.Duration { return w.chunks.Age() }

// Reserve has fill write an entry of the given size in place, and publishes it. fill
// returns how many bytes it wrote; if that is not size, or it panics, nothing is
// published. The slice is mapped memory with stale contents, and is valid only
// during the call.
func (w *Writer) Reserve(size int, fill func(entry []byte) int) (BlockIndex, error) {
	return w.reserve(size, false, fill)
}

func (w *Writer) reserve(size int, rotate bool, fill func([]byte) int) (index BlockIndex, err error) {
	if size <= 0 || size > chunkmgr.MaxWrite {
		return 0, sizeError(size)
	}
	err = w.put(BlockSize(size), rotate, func(chunk chunkmgr.Number, offset uint32, tail []byte) (uint32, error) {
		if n := fill(beginBlock(tail, size)); n != size {
			return 0, fmt.Errorf("%w: %d of %d bytes", ErrShortFill, n, size)
		}
		index = IndexOf(chunk, offset)
		finishBlock(tail, index)
		return 1, nil
	})
	if err != nil {
		return 0, err
	}
	return index, nil
}

func sizeError(size int) error {
	if size <= 0 {
		return ErrEmptyEntry
	}
	return fmt.Errorf("%w: an entry of %d bytes, and the limit is %d", chunkmgr.ErrTooLarge, size, chunkmgr.MaxWrite)
}

// Append publishes the entries at once, and returns the index of the last.
func (w *Writer) Append(entries ...[]byte) (last BlockIndex, err error) {
	if len(entries) != 1 || len(entries[0]) == 0 {
		return w.append(entries, false)
	}
	entry := entries[0] // nearly every write is of one entry, and this way is quicker
	err = w.chunks.Put(BlockSize(len(entry)), func(chunk chunkmgr.Number, offset uint32, tail []byte) (uint32, error) {
		last = IndexOf(chunk, offset)
		copyBlock(tail, entry, last)
		return 1, nil
	})
	if err != nil {
		return 0, err
	}
	return last, nil
}

// Rotate is Append into a new chunk. If it fails, the old chunk stays current.
func (w *Writer) Rotate(entries ...[]byte) (BlockIndex, error) { return w.append(entries, true) }

func (w *Writer) append(entries [][]byte, rotate bool) (last BlockIndex, err error) {
	total := 0
	for _, entry := range entries {
		if len(entry) == 0 {
			return 0, ErrEmptyEntry
		}
		total += BlockSize(len(entry))
	}
	err = w.put(total, rotate, func(chunk chunkmgr.Number, offset uint32, tail []byte) (uint32, error) {
		for _, entry := range entries {
			block := tail[:BlockSize(len(entry))]
			last = IndexOf(chunk, offset)
			copyBlock(block, entry, last)
			tail, offset = tail[len(block):], offset+uint32(len(block))
		}
		return uint32(len(entries)), nil
	})
	if err != nil {
		return 0, err
	}
	return last, nil
}

func (w *Writer) put(size int, rotate bool, fill chunkmgr.Fill) error {
	if rotate {
		return w.chunks.Rotate(size, fill)
	}
	return w.chunks.Put(size, fill)
}

// Sync makes every published block survive power loss.
func (w *Writer) Sync() error { return w.chunks.Sync() }

// LastLoss is [chunkmgr.Writer.LastLoss].
func (w *Writer) LastLoss() (chunkmgr.Number, error) { return w.chunks.LastLoss() }

// Close syncs, and leaves the current chunk for a later Writer to resume.
func (w *Writer) Close() error { return w.chunks.Close() }

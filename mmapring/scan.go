package mmapring

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"iter"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
)

var (
	errSize      = errors.New("a block's size is impossible")
	errChecksum  = errors.New("block checksum mismatch")
	errTruncated = errors.New("the file is cut short")
	errCutOff    = errors.New("recovery ended the chunk here")
	errCount     = errors.New("the header counts more blocks than the chunk holds")
)

// Scan yields the blocks of a chunk that lie in [from, to). A block must start at
// from, and each Entry is valid only until the next.
//
// Bytes that are no block yield a [chunkmgr.DamageError], with a Block that spans
// them and has no Entry. The scan then goes on at the next intact block, except in
// an unsynced tail, where power loss may have left holes of any shape.
func Scan(chunk *chunkmgr.Reader, from, to uint32) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		w := window{chunk: chunk, end: min(to, chunk.Published.End), readAhead: 128 << 10}
		// Only a whole, intact chunk can be held to the count in its header.
		counting := from == chunkmgr.HeaderSize && w.end == chunk.Published.End
		var count uint32
		for offset := from; offset < w.end; count++ {
			block, err := w.block(offset)
			if err != nil {
				counting = false
				block, err = w.skipDamage(offset, err)
			}
			if !yield(block, err) {
				return
			}
			offset = block.Next.Offset()
		}
		if counting && count != chunk.Published.Blocks {
			end := IndexOf(chunk.Number, w.end)
			yield(Block{Index: end, Next: end}, &chunkmgr.DamageError{Path: chunk.Path, Offset: w.end, Cause: errCount})
		}
	}
}

// A window is a buffered view of a chunk's bytes before end.
type window struct {
	chunk     *chunkmgr.Reader
	end       uint32
	readAhead uint32

	start  uint32 // the offset of buf
	buf    []byte
	wasted int64 // bytes checksummed in vain
}

// read returns n bytes at offset, which the caller knows to lie before end.
func (w *window) read(offset, n uint32) ([]byte, error) {
	if offset < w.start || offset+n > w.start+uint32(len(w.buf)) {
		size := min(max(n, w.readAhead), w.end-offset)
		if uint32(cap(w.buf)) < size {
			w.buf = make([]byte, size)
		}
		got, err := w.chunk.ReadAt(w.buf[:size], int64(offset))
		w.start, w.buf = offset, w.buf[:got]
		if uint32(got) < n {
			if errors.Is(err, io.EOF) {
				err = errTruncated
			}
			return nil, err
		}
	}
	return w.buf[offset-w.start:][:n], nil
}

// frame returns the width of the size field at offset, and the length of its block.
func (w *window) frame(offset uint32) (prefix int, length uint32, err error) {
	b, err := w.read(offset, min(binary.MaxVarintLen32, w.end-offset))
	if err != nil {
		return 0, 0, err
	}
	return parseFrame(b, w.end-offset)
}

// parseFrame is frame for the size field in b, whose block has only so much room.
func parseFrame(b []byte, room uint32) (prefix int, length uint32, err error) {
	size, prefix := binary.Uvarint(b)
	total := uint64(prefix) + size + crc32.Size
	if prefix <= 0 || size == 0 || total > uint64(room) {
		return 0, 0, errSize
	}
	return prefix, uint32(total), nil
}

func (w *window) block(offset uint32) (Block, error) {
	prefix, length, err := w.frame(offset)
	if err != nil {
		return Block{}, err
	}
	b, err := w.read(offset, length)
	if err != nil {
		return Block{}, err
	}
	index := IndexOf(w.chunk.Number, offset)
	if !checkBlock(b, index) {
		w.wasted += int64(length)
		return Block{}, errChecksum
	}
	end := length - crc32.Size
	return Block{Index: index, Next: index + BlockIndex(length), Entry: b[prefix:end:end]}, nil
}

// maxWasted bounds the search for intact blocks in garbage, which is quadratic.
const maxWasted = 1 << 30

// skipDamage describes the bad bytes from offset to the next intact block.
func (w *window) skipDamage(offset uint32, cause error) (Block, error) {
	damage := &chunkmgr.DamageError{Path: w.chunk.Path, Offset: offset, Unsynced: offset >= w.chunk.Synced.End, Cause: cause}
	next := w.end
	if !damage.Unsynced {
		next = w.findBlock(offset)
	}
	return Block{Index: IndexOf(w.chunk.Number, offset), Next: IndexOf(w.chunk.Number, next)}, damage
}

func (w *window) findBlock(bad uint32) uint32 {
	if length, ok := w.lengthBeforeBitFlip(bad); ok {
		return bad + length
	}
	// Most damage spares the size field, which then leads straight to the next block.
	if _, length, err := w.frame(bad); err == nil {
		if _, err := w.block(bad + length); err == nil || bad+length == w.end {
			return bad + length
		}
	}
	for offset := bad + 1; offset < w.end && w.wasted < maxWasted; offset++ {
		_, err := w.block(offset)
		if err == nil {
			return offset
		}
		if !errors.Is(err, errSize) && !errors.Is(err, errChecksum) {
			break
		}
	}
	return w.end
}

// lengthBeforeBitFlip returns the true length of a block whose only fault is one bit of
// its size field. The false length could lead past intact blocks, and a search through
// a large entry could give up.
func (w *window) lengthBeforeBitFlip(offset uint32) (uint32, bool) {
	stored, err := w.read(offset, min(binary.MaxVarintLen32, w.end-offset))
	if err != nil {
		return 0, false
	}
	field := bytes.Clone(stored)
	for bit := range 8 * len(field) {
		field[bit/8] ^= 1 << (bit % 8)
		if prefix, length, err := parseFrame(field, w.end-offset); err == nil && bit/8 < prefix {
			if b, err := w.read(offset, length); err == nil {
				mended := slices.Concat(field[:prefix], b[prefix:])
				if checkBlock(mended, IndexOf(w.chunk.Number, offset)) {
					return length, true
				}
			}
		}
		field[bit/8] ^= 1 << (bit % 8)
	}
	return 0, false
}

// intactExtent returns the part of a chunk that precedes any torn tail.
func intactExtent(chunk *chunkmgr.Reader) chunkmgr.Extent {
	extent := chunk.Synced
	for block, err := range Scan(chunk, extent.End, chunk.Published.End) {
		if err != nil {
			break
		}
		extent = chunkmgr.Extent{End: block.Next.Offset(), Blocks: extent.Blocks + 1}
	}
	return extent
}

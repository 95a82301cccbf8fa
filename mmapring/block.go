package mmapring

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/wire"
)

// Errors from writing. Those of package chunkmgr pass through too.
var (
	// ErrEmptyEntry means that an entry had no bytes. A size of zero marks unwritten space.
	ErrEmptyEntry = errors.New("empty entry")
	// ErrShortFill means that a fill wrote more or less than it had reserved.
	ErrShortFill = errors.New("fill did not write exactly the reserved size")
)

// Errors from reading.
var (
	// ErrEvicted means that the block was evicted or cleared.
	ErrEvicted = chunkmgr.ErrEvicted
	// ErrBadIndex means that no block starts at the index.
	ErrBadIndex = errors.New("no block has this index")
)

// A BlockIndex names a block: its chunk's number in the high 32 bits, and its offset
// in the low 32. Zero is no block. An index is never reused, and the indices from
// one Ring or Writer rise.
type BlockIndex uint64

// IndexOf returns the index of a position in a chunk.
func IndexOf(chunk chunkmgr.Number, offset uint32) BlockIndex {
	return BlockIndex(chunk)<<32 | BlockIndex(offset)
}

// Chunk returns the number of the block's chunk.
func (i BlockIndex) Chunk() chunkmgr.Number { return chunkmgr.Number(i >> 32) }

// Offset returns the block's offset in its chunk.
func (i BlockIndex) Offset() uint32 { return uint32(i) }

// String returns the index in decimal.
func (i BlockIndex) String() string { return strconv.FormatUint(uint64(i), 10) }

// MarshalText makes an index a string in JSON, whose numbers may lose digits.
func (i BlockIndex) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (i *BlockIndex) UnmarshalText(text []byte) error {
	v, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil {
		return fmt.Errorf("%q is not a block index", text)
	}
	*i = BlockIndex(v)
	return nil
}

// seed folds the index into 32 bits. The odd multiplier keeps equal offsets in
// different chunks apart.
func (i BlockIndex) seed() uint32 { return uint32(i.Chunk())*0x9E3779B1 ^ i.Offset() }

// A Block is an entry and its place.
type Block struct {
	Index BlockIndex
	Next  BlockIndex // just past the block; reading from here gives what follows it
	Entry []byte
}

// BlockSize returns the bytes that an entry of the given size takes in a chunk.
func BlockSize(entrySize int) int {
	return wire.UvarintLen(uint64(entrySize)) + entrySize + crc32.Size
}

// beginBlock writes the size of a block that fills b, and returns the entry's place.
func beginBlock(b []byte, entrySize int) []byte {
	n := binary.PutUvarint(b, uint64(entrySize))
	return b[n : n+entrySize : n+entrySize]
}

// finishBlock writes the checksum of a block that fills b.
func finishBlock(b []byte, at BlockIndex) {
	n := len(b) - crc32.Size
	binary.LittleEndian.PutUint32(b[n:], wire.Checksum(at.seed(), b[:n]))
}

// copyBlock writes the block of an entry that fills b.
func copyBlock(b, entry []byte, at BlockIndex) {
	if len(entry) >= 0x80 {
		copy(beginBlock(b, len(entry)), entry)
		finishBlock(b, at)
		return
	}
	// A short entry is summed where it is: reading back what was just stored stalls the CPU.
	size := byte(len(entry))
	sum := wire.Checksum(wire.ChecksumByte(at.seed(), size), entry)
	b[0] = size
	copy(b[1:], entry)
	binary.LittleEndian.PutUint32(b[1+len(entry):], sum)
}

// checkBlock reports whether b is a whole block that was written at the index.
func checkBlock(b []byte, at BlockIndex) bool {
	n := len(b) - crc32.Size
	return binary.LittleEndian.Uint32(b[n:]) == wire.Checksum(at.seed(), b[:n])
}

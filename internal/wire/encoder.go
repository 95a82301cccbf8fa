// Package wire holds the byte encodings that every profstore file shares:
// ULEB128 integers, little-endian words, counted strings, CRC32C and zstd.
package wire

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
)

// An Encoder is a byte slice that grows by one field with each call.
type Encoder []byte

// Byte appends one byte.
func (e *Encoder) Byte(v byte) { *e = append(*e, v) }

// Bool appends 0 or 1.
func (e *Encoder) Bool(v bool) {
	if v {
		e.Byte(1)
	} else {
		e.Byte(0)
	}
}

// Uvarint appends v as ULEB128.
func (e *Encoder) Uvarint(v uint64) { *e = binary.AppendUvarint(*e, v) }

// Uvarints is Uvarint for each value, and quicker.
func (e *Encoder) Uvarints(values ...uint64) {
	b := *e
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	*e = b
}

// Zigzag returns the unsigned number that Varint appends for v.
func Zigzag(v int64) uint64 { return uint64(v<<1 ^ v>>63) }

// Varint appends v as zigzag ULEB128.
func (e *Encoder) Varint(v int64) { *e = binary.AppendVarint(*e, v) }

// Count appends the length of a list.
func (e *Encoder) Count(n int) { e.Uvarint(uint64(n)) }

// Fixed32 appends four little-endian bytes.
func (e *Encoder) Fixed32(v uint32) { *e = binary.LittleEndian.AppendUint32(*e, v) }

// Fixed64 appends eight little-endian bytes.
func (e *Encoder) Fixed64(v uint64) { *e = binary.LittleEndian.AppendUint64(*e, v) }

// Float64 appends the IEEE 754 bits of v.
func (e *Encoder) Float64(v float64) { e.Fixed64(math.Float64bits(v)) }

// Raw appends b with no length before it.
func (e *Encoder) Raw(b []byte) { *e = append(*e, b...) }

// Bytes appends the length of b, then b.
func (e *Encoder) Bytes(b []byte) {
	e.Count(len(b))
	e.Raw(b)
}

// Text appends the length of s in bytes, then s.
func (e *Encoder) Text(s string) {
	e.Count(len(s))
	*e = append(*e, s...)
}

// UvarintLen returns the number of bytes that v takes as ULEB128.
func UvarintLen(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum continues the CRC32C seed over b.
func Checksum(seed uint32, b []byte) uint32 { return crc32.Update(seed, castagnoli, b) }

// ChecksumByte is Checksum for one byte, and quicker.
func ChecksumByte(seed uint32, b byte) uint32 { return ^(castagnoli[byte(^seed)^b] ^ ^seed>>8) }

// AppendChecksum appends the checksum of everything encoded so far.
func (e *Encoder) AppendChecksum() { e.Fixed32(Checksum(0, *e)) }

// CutChecksum returns b without its trailing checksum, and whether that matched.
func CutChecksum(b []byte) ([]byte, bool) {
	n := len(b) - crc32.Size
	if n < 0 {
		return nil, false
	}
	return b[:n], Checksum(0, b[:n]) == binary.LittleEndian.Uint32(b[n:])
}

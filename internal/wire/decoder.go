package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// ErrMalformed is the cause of every decoding failure.
var ErrMalformed = errors.New("malformed entry")

// A Decoder reads fields from a byte slice. It remembers its first failure and
// returns zeros from then on, so callers read several fields and check once.
// Copying a Decoder saves its position.
type Decoder struct {
	buf []byte
	err error
}

// NewDecoder returns a Decoder at the start of b.
func NewDecoder(b []byte) Decoder { return Decoder{buf: b} }

// Err returns the first failure.
func (d *Decoder) Err() error { return d.err }

// Len returns the number of unread bytes.
func (d *Decoder) Len() int { return len(d.buf) }

// Fail records that the input breaks a rule, unless it has failed already.
func (d *Decoder) Fail(why string) {
	if d.err == nil {
		d.buf, d.err = nil, fmt.Errorf("%w: %s", ErrMalformed, why)
	}
}

// Raw returns the next n bytes, which alias the input.
func (d *Decoder) Raw(n int) []byte {
	if n < 0 || n > len(d.buf) {
		d.Fail("it ends early")
		return nil
	}
	b := d.buf[:n:n]
	d.buf = d.buf[n:]
	return b
}

// Rest returns all unread bytes, which alias the input.
func (d *Decoder) Rest() []byte { return d.Raw(len(d.buf)) }

// Byte reads one byte.
func (d *Decoder) Byte() byte {
	if b := d.Raw(1); b != nil {
		return b[0]
	}
	return 0
}

// Bool reads a byte that must be 0 or 1.
func (d *Decoder) Bool() bool {
	b := d.Byte()
	if b > 1 {
		d.Fail("a flag is neither 0 nor 1")
	}
	return b == 1
}

// Uvarint reads a ULEB128 integer.
func (d *Decoder) Uvarint() uint64 {
	if b := d.buf; len(b) > 0 && b[0] < 0x80 {
		d.buf = b[1:]
		return uint64(b[0])
	}
	v, n := binary.Uvarint(d.buf)
	if n <= 0 {
		d.Fail("an integer is cut short or exceeds 64 bits")
		return 0
	}
	d.buf = d.buf[n:]
	return v
}

// Uvarint32 reads a ULEB128 integer that must fit 32 bits.
func (d *Decoder) Uvarint32() uint32 {
	v := d.Uvarint()
	if v > math.MaxUint32 {
		d.Fail("an integer exceeds 32 bits")
		return 0
	}
	return uint32(v)
}

// Varint reads a zigzag ULEB128 integer.
func (d *Decoder) Varint() int64 { return Unzigzag(d.Uvarint()) }

// Unzigzag undoes Zigzag.
func Unzigzag(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }

// Uvarints fills dst with ULEB128 integers.
func (d *Decoder) Uvarints(dst []uint64) {
	b, at := d.buf, 0
	for i := range dst {
		// Most take one byte or two, in no order that a branch could predict.
		if at+1 < len(b) && b[at]&b[at+1] < 0x80 {
			more := uint64(b[at] >> 7)
			dst[i] = uint64(b[at]&0x7f) | uint64(b[at+1])<<7&-more
			at += 1 + int(more)
			continue
		}
		v, n := binary.Uvarint(b[at:])
		if n <= 0 {
			d.Fail("an integer is cut short or exceeds 64 bits")
			clear(dst)
			return
		}
		dst[i], at = v, at+n
	}
	d.buf = b[at:]
}

// Count reads the length of a list whose items take at least a byte each. That
// bound keeps a false count from sizing an allocation.
func (d *Decoder) Count() int {
	n := d.Uvarint()
	if n > uint64(len(d.buf)) {
		d.Fail("a length exceeds the bytes that follow")
		return 0
	}
	return int(n)
}

// Fixed32 reads four little-endian bytes.
func (d *Decoder) Fixed32() uint32 {
	if b := d.Raw(4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// Fixed64 reads eight little-endian bytes.
func (d *Decoder) Fixed64() uint64 {
	if b := d.Raw(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Float64 reads IEEE 754 bits.
func (d *Decoder) Float64() float64 { return math.Float64frombits(d.Fixed64()) }

// Bytes reads a length and that many bytes, which alias the input.
func (d *Decoder) Bytes() []byte { return d.Raw(d.Count()) }

// Text reads a length and that many bytes as a string.
func (d *Decoder) Text() string { return string(d.Bytes()) }

// List reads a count and then calls item that many times. An empty list is nil.
func List[T any](d *Decoder, item func() T) []T {
	n := d.Count()
	if n == 0 {
		return nil
	}
	items := make([]T, n)
	for i := range items {
		items[i] = item()
	}
	return items
}

// Package entry lays out Go values as entries of an [mmapring.Ring].
//
// A [Codec] sizes, writes and reads one type. Those for compound types are built from simpler
// ones, so the three always agree. Reading checks every bound, and never allocates more than
// the entry could fill. Codecs are immutable, and safe for concurrent use.
package entry

import (
	"errors"
	"fmt"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
)

var (
	// ErrMalformed means that bytes are not what the Codec writes.
	ErrMalformed = wire.ErrMalformed
	// ErrNoCase means that a value is of none of a Variant's cases.
	ErrNoCase = errors.New("the value is of no case of the variant")
)

// A Codec is the layout of values of type T.
type Codec[T any] struct {
	size  func(T) int // unfit or more if the value cannot be written
	write func(wire.Encoder, T) wire.Encoder
	read  func(*wire.Decoder) T
}

// unfit is larger than any entry, and small enough for two to be added.
const unfit = 1<<30 - 1

func plus(a, b int) int { return min(min(a, unfit)+min(b, unfit), unfit) }

// Size returns how many bytes v takes.
func (c Codec[T]) Size(v T) (int, error) {
	n := c.size(v)
	if n >= unfit {
		return 0, fmt.Errorf("%w, or takes 1 GiB or more", ErrNoCase)
	}
	return n, nil
}

// Append appends v to dst.
func (c Codec[T]) Append(dst []byte, v T) ([]byte, error) {
	if _, err := c.Size(v); err != nil {
		return dst, err
	}
	return c.write(dst, v), nil
}

// Put writes v straight into a new block of the ring.
func (c Codec[T]) Put(r *mmapring.Ring, v T) (mmapring.BlockIndex, error) {
	size, err := c.Size(v)
	if err != nil {
		return 0, err
	}
	return r.Reserve(size, func(entry []byte) int { return len(c.write(entry[:0], v)) })
}

// Cut reads a value from the start of b, and returns the bytes after it. The value shares no
// memory with b.
func (c Codec[T]) Cut(b []byte) (v T, rest []byte, err error) {
	d := wire.NewDecoder(b)
	if v = c.read(&d); d.Err() != nil {
		var none T
		return none, nil, d.Err()
	}
	return v, d.Rest(), nil
}

// Decode reads the value that is all of b.
func (c Codec[T]) Decode(b []byte) (T, error) {
	v, rest, err := c.Cut(b)
	if len(rest) > 0 {
		var none T
		return none, fmt.Errorf("%w: %d bytes follow the value", ErrMalformed, len(rest))
	}
	return v, err
}

package entry

import (
	"bytes"
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
)

type (
	signed interface {
		~int8 | ~int16 | ~int32 | ~int64
	}
	unsigned interface {
		~uint8 | ~uint16 | ~uint32 | ~uint64
	}
)

// Fixed returns the Codec of an integer in its full width, little-endian.
func Fixed[N signed | unsigned]() Codec[N] {
	width := int(unsafe.Sizeof(N(0)))
	return Codec[N]{
		size: func(N) int { return width },
		write: func(e wire.Encoder, v N) wire.Encoder {
			var word [8]byte
			binary.LittleEndian.PutUint64(word[:], uint64(v))
			return append(e, word[:width]...)
		},
		read: func(d *wire.Decoder) N {
			var word [8]byte
			copy(word[:], d.Raw(width))
			return N(binary.LittleEndian.Uint64(word[:]))
		},
	}
}

// ULEB128 returns the Codec of an unsigned integer in seven bits a byte.
func ULEB128[N unsigned | ~uint]() Codec[N] {
	return Codec[N]{
		size:  func(v N) int { return wire.UvarintLen(uint64(v)) },
		write: func(e wire.Encoder, v N) wire.Encoder { return binary.AppendUvarint(e, uint64(v)) },
		read:  func(d *wire.Decoder) N { return narrow[N](d, d.Uvarint()) },
	}
}

// Zigzag returns the Codec of a signed integer as ULEB128, with its sign in the lowest bit.
func Zigzag[N signed | ~int]() Codec[N] {
	return Codec[N]{
		size:  func(v N) int { return wire.UvarintLen(uint64(int64(v)<<1 ^ int64(v)>>63)) },
		write: func(e wire.Encoder, v N) wire.Encoder { return binary.AppendVarint(e, int64(v)) },
		read:  func(d *wire.Decoder) N { return narrow[N](d, d.Varint()) },
	}
}

func narrow[N signed | unsigned | ~int | ~uint, Wide int64 | uint64](d *wire.Decoder, v Wide) N {
	if Wide(N(v)) != v {
		d.Fail("an integer is too large for its type")
	}
	return N(v)
}

// Convert returns the Codec of a type that is stored as another.
func Convert[T, Stored any](c Codec[Stored], to func(T) Stored, from func(Stored) T) Codec[T] {
	return Codec[T]{
		size:  func(v T) int { return c.size(to(v)) },
		write: func(e wire.Encoder, v T) wire.Encoder { return c.write(e, to(v)) },
		read:  func(d *wire.Decoder) T { return from(c.read(d)) },
	}
}

// The Codecs of the other simple types.
var (
	// Float32 and Float64 are IEEE 754, little-endian.
	Float32 = Convert(Fixed[uint32](), math.Float32bits, math.Float32frombits)
	Float64 = Convert(Fixed[uint64](), math.Float64bits, math.Float64frombits)

	// BlockIndex takes eight bytes.
	BlockIndex = Fixed[mmapring.BlockIndex]()

	// Bool is one byte, which must be 0 or 1.
	Bool = Codec[bool]{
		size:  func(bool) int { return 1 },
		write: func(e wire.Encoder, v bool) wire.Encoder { e.Bool(v); return e },
		read:  (*wire.Decoder).Bool,
	}

	// String and Bytes are a length in bytes, as ULEB128, and then those bytes.
	String = Codec[string]{
		size:  func(v string) int { return counted(len(v)) },
		write: func(e wire.Encoder, v string) wire.Encoder { e.Text(v); return e },
		read:  (*wire.Decoder).Text,
	}
	Bytes = Codec[[]byte]{
		size:  func(v []byte) int { return counted(len(v)) },
		write: func(e wire.Encoder, v []byte) wire.Encoder { e.Bytes(v); return e },
		read:  func(d *wire.Decoder) []byte { return bytes.Clone(d.Bytes()) },
	}
)

func counted(n int) int { return plus(wire.UvarintLen(uint64(n)), n) }

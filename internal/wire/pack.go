package wire

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// MaxUnpacked is the most that a packed section may hold.
const MaxUnpacked = 1 << 30

// How a packed section is stored. These numbers are part of the format.
const (
	packedPlain = 0
	packedZstd  = 1
)

// Below this size a zstd frame's own header outweighs what it saves.
const worthCompressing = 96

var compressor = sync.OnceValue(func() *zstd.Encoder {
	// A small window keeps the memory cost to a host program near 2 MiB.
	return must(zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(1<<18), zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true)))
})

var decompressor = sync.OnceValue(func() *zstd.Decoder {
	return must(zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxUnpacked)))
})

// must unwraps constructors that fail only on invalid constant options.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Pack appends b as the entry's last field, compressed if it is large enough to gain.
func (e *Encoder) Pack(b []byte) {
	// What could not be unpacked again stays plain, for the limit on an entry to refuse.
	if len(b) < worthCompressing || len(b) > MaxUnpacked {
		e.Byte(packedPlain)
		e.Raw(b)
		return
	}
	e.Byte(packedZstd)
	*e = compressor().EncodeAll(b, *e)
}

// Unpack replaces the unread bytes, which Pack wrote, with their contents.
func (d *Decoder) Unpack() {
	switch d.Byte() {
	case packedPlain:
	case packedZstd:
		b, err := decompressor().DecodeAll(d.buf, nil)
		d.buf = b
		if err != nil {
			d.Fail("zstd: " + err.Error())
		}
	default:
		d.Fail("unknown compression")
	}
}

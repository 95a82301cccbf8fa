package chunkmgr

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/internal/wire"
)

// The header has three parts, by how often they change. The layout is frozen;
// docs/format.md has every field.
//
//	 0  identity   written once, checksummed
//	56  published  one 64-bit word, stored atomically after each block
//	64  status     rewritten at each sync and change of state, checksummed
const (
	magic           = "profchnk"
	publishedOffset = 56
	statusOffset    = publishedOffset + 8

	// HeaderSize is the offset of a chunk's first block.
	HeaderSize = statusOffset + 40
)

// A Number names a chunk. The first is 1.
type Number uint32

// A Tag groups the chunks that one kind of writer may resume.
type Tag uint64

// An Extent is a prefix of a chunk.
type Extent struct {
	End    uint32 // the offset just past its last block
	Blocks uint32
}

var emptyExtent = Extent{End: HeaderSize}

func (e Extent) word() uint64 { return uint64(e.Blocks)<<32 | uint64(e.End) }

func extentOf(word uint64) Extent { return Extent{End: uint32(word), Blocks: uint32(word >> 32)} }

type identity struct {
	number   Number
	storeID  [16]byte
	tag      Tag
	created  int64
	capacity uint32
}

type status struct {
	written   int64  // when the writer last noticed new blocks
	writer    uint64 // random for each Manager; it groups the chunks of one crash
	synced    Extent
	next      Number // where the writer went on after sealing
	state     State  // Live, Parked or Sealed; the lock tells Live from Crashed
	recovered bool   // the writer died, and synced is the chunk's final extent
}

type header struct {
	identity
	published Extent
	status
}

func (h *header) encode() []byte {
	e := wire.Encoder(magic)
	e.Fixed32(meta.Version)
	e.Fixed32(uint32(h.number))
	e.Raw(h.storeID[:])
	e.Fixed64(uint64(h.tag))
	e.Fixed64(uint64(h.created))
	e.Fixed32(h.capacity)
	e.AppendChecksum()
	e.Fixed64(h.published.word())
	e.Raw(h.status.encode())
	return e
}

func (s *status) encode() []byte {
	var e wire.Encoder
	e.Fixed64(uint64(s.written))
	e.Fixed64(s.writer)
	e.Fixed64(s.synced.word())
	e.Fixed32(uint32(s.next))
	e.Byte(byte(s.state))
	e.Bool(s.recovered)
	e.Raw(make([]byte, 6))
	e.AppendChecksum()
	return e
}

func (s *status) writeTo(f *os.File) error {
	_, err := f.WriteAt(s.encode(), statusOffset)
	return err
}

var (
	errShortHeader = errors.New("the file is shorter than a header")
	errHeader      = errors.New("the file does not start as a chunk does")
	errIdentity    = errors.New("header checksum mismatch")
	errStatus      = errors.New("header status checksum mismatch")
)

// decodeHeader decodes each part that is sound. With errStatus the identity is, and with
// errIdentity the status.
func decodeHeader(b []byte) (h header, err error) {
	h.published = extentOf(binary.LittleEndian.Uint64(b[publishedOffset:]))
	var statusOK bool
	h.status, statusOK = decodeStatus(b[statusOffset:HeaderSize])
	fields, ok := wire.CutChecksum(b[:publishedOffset])
	switch ok = ok && string(b[:len(magic)]) == magic; {
	case !ok && statusOK:
		return h, errIdentity
	case !ok:
		return h, errHeader
	}
	d := wire.NewDecoder(fields[len(magic):])
	if version := d.Fixed32(); version != meta.Version {
		return h, fmt.Errorf("%w: format version %d", ErrVersion, version)
	}
	h.number = Number(d.Fixed32())
	copy(h.storeID[:], d.Raw(len(h.storeID)))
	h.tag, h.created, h.capacity = Tag(d.Fixed64()), int64(d.Fixed64()), d.Fixed32()
	if !statusOK || h.synced.End > h.capacity {
		h.status = status{}
		return h, errStatus
	}
	return h, nil
}

func decodeStatus(b []byte) (s status, ok bool) {
	fields, ok := wire.CutChecksum(b)
	d := wire.NewDecoder(fields)
	s.written, s.writer, s.synced = int64(d.Fixed64()), d.Fixed64(), extentOf(d.Fixed64())
	s.next, s.state, s.recovered = Number(d.Fixed32()), State(d.Byte()), d.Bool()
	if !ok || d.Err() != nil || s.state < Live || s.state > Sealed || s.synced.End < HeaderSize {
		return status{}, false
	}
	return s, true
}

// readHeader reads the header of f. If a writer may be at work, it loads the
// published word through a mapping, since read(2) could see half of a store.
func readHeader(f *os.File, busy bool) (h header, err error) {
	b := make([]byte, HeaderSize)
	for try := range 4 {
		time.Sleep(time.Duration(try) * time.Millisecond)
		if _, err := f.ReadAt(b, 0); errors.Is(err, io.EOF) {
			return h, errShortHeader
		} else if err != nil {
			return h, err
		}
		if h, err = decodeHeader(b); !errors.Is(err, errStatus) {
			break // only the status can be caught half written
		}
	}
	if err != nil || !busy {
		return h, err
	}
	page, err := mmap.MapRegion(f, HeaderSize, mmap.RDONLY, 0, 0)
	if err != nil {
		return h, err
	}
	h.published, err = loadPublished(page)
	return h, errors.Join(err, page.Unmap())
}

func publishedWord(mem []byte) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&mem[publishedOffset]))
}

// littleEndian converts a word between this machine's byte order and the file's.
func littleEndian(v uint64) uint64 {
	var b [8]byte
	binary.NativeEndian.PutUint64(b[:], v)
	return binary.LittleEndian.Uint64(b[:])
}

func loadPublished(mem []byte) (e Extent, err error) {
	defer sys.Arm().Catch(&err)
	return extentOf(littleEndian(publishedWord(mem).Load())), nil
}

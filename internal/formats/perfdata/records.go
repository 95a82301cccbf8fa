package perfdata

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"github.com/profstore/profstore/internal/native/perfevent"
)

// The records that perf adds to the kernel's: PERF_RECORD_* in its event.h.
const (
	typeAttr          = 64
	typeTracingData   = 66
	typeBuildID       = 67
	typeFinishedRound = 68
	typeAuxTrace      = 71
	typeEventUpdate   = 78
	typeFeature       = 80
	typeCompressed    = 81
	typeCompressed2   = 83
)

const (
	maxWindowBytes = 128 << 20 // zstd's, at its highest level
	// maxExpansion is how many times larger compressed records may become. Stacks that never
	// change shrink a few thousand times.
	maxExpansion = 10_000
)

// A damage is a fault in the records, before which all is sound.
type damage struct{ error }

// A recordStream splits bytes into records.
type recordStream struct {
	io.Reader
	offset int64 // of the next record
	body   []byte
}

// next returns io.EOF between records. The body is valid until the next call.
func (s *recordStream) next() (h perfevent.Header, body []byte, err error) {
	if s.body == nil {
		s.body = make([]byte, 1<<16)
	}
	if _, err := io.ReadFull(s, s.body[:perfevent.HeaderBytes]); err != nil {
		return h, nil, err
	}
	if h = perfevent.ParseHeader(s.body); h.Size < perfevent.HeaderBytes {
		return h, nil, damage{perfevent.ErrMalformed}
	}
	body = s.body[:h.Size-perfevent.HeaderBytes]
	if _, err := io.ReadFull(s, body); err != nil {
		return h, nil, unexpected(err)
	}
	var trailing int64 // bytes that follow a record, outside its size
	if h.Type == typeTracingData && len(body) >= 4 {
		trailing = int64(le.Uint32(body))
	} else if h.Type == typeAuxTrace && len(body) >= 8 {
		trailing = int64(min(le.Uint64(body), math.MaxInt64))
	}
	skipped, err := io.CopyN(io.Discard, s, trailing)
	s.offset += int64(h.Size) + skipped
	return h, body, unexpected(err)
}

// packedBytes reads the one zstd stream that all compressed records make up. It hands the plain
// records between them to use.
type packedBytes struct {
	outer  recordStream
	use    func(perfevent.Header, []byte) error
	unread []byte
	total  int64
	err    error // of the outer records, which the decompressor would obscure
}

func (p *packedBytes) fill() error {
	for len(p.unread) == 0 && p.err == nil {
		h, body, err := p.outer.next()
		switch p.err = err; {
		case err != nil:
		case h.Type == typeCompressed:
			p.unread = body
		case h.Type == typeCompressed2 && len(body) >= 8: // a size, then padded bytes
			p.unread = body[8:][:min(le.Uint64(body), uint64(len(body)-8))]
		default:
			p.err = p.use(h, body)
		}
	}
	return p.err
}

func (p *packedBytes) Read(into []byte) (int, error) {
	if err := p.fill(); err != nil {
		return 0, err
	}
	n := copy(into, p.unread)
	p.unread, p.total = p.unread[n:], p.total+int64(n)
	return n, nil
}

// eachRecord calls use for every record, compressed or not, and returns how far it got.
func eachRecord(data io.Reader, offset int64, use func(perfevent.Header, []byte) error) (reached int64, err error) {
	packed := &packedBytes{outer: recordStream{Reader: data, offset: offset}, use: use}
	if err = packed.fill(); err == nil {
		err = eachPackedRecord(packed)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return packed.outer.offset, err
}

func eachPackedRecord(packed *packedBytes) error {
	unpacked, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	for inner := (recordStream{Reader: unpacked}); ; {
		h, body, err := inner.next()
		switch {
		case err != nil && packed.err != nil: // perf never ends the stream
			return packed.err
		case err != nil:
			return damage{err}
		case inner.offset > maxExpansion*(packed.total+1<<10):
			return fmt.Errorf("its records are compressed more than the limit of %d times", maxExpansion)
		}
		if err := packed.use(h, body); err != nil {
			return err
		}
	}
}

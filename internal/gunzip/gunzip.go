// Package gunzip reads data that may be gzipped, once or several times over.
package gunzip

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const (
	magic = "\x1f\x8b"
	// maxLayers allows for a .pb.gz that was gzipped again on its way.
	maxLayers = 3

	// NoLimit is the maxBytes for data that is streamed.
	NoLimit = math.MaxInt64
)

// ErrTooLarge means that a layer of gzip holds more than the caller allowed.
var ErrTooLarge = errors.New("it is too large once it is gunzipped")

// A history is many small files, each of which would otherwise allocate a decompressor.
var decompressors = sync.Pool{New: func() any { return new(gzip.Reader) }}

// A Reader gives the data with every layer of gzip undone.
type Reader struct {
	*bufio.Reader
	layers []*gzip.Reader
}

// Gzipped reports whether data starts as gzip does.
func Gzipped(data []byte) bool { return len(data) >= len(magic) && string(data[:len(magic)]) == magic }

// NewReader returns a Reader of src, which need not be gzipped. maxBytes bounds the output of
// each layer, since an inner one can take any amount of work and give nothing.
func NewReader(src *bufio.Reader, maxBytes int64) (*Reader, error) {
	r := &Reader{Reader: src}
	for {
		if start, _ := r.Peek(len(magic)); !Gzipped(start) { // the next read meets any error again
			return r, nil
		}
		if len(r.layers) == maxLayers {
			return nil, fmt.Errorf("it is gzipped more than %d times over", maxLayers)
		}
		l := &layer{src: r.Reader, member: decompressors.Get().(*gzip.Reader), left: maxBytes}
		if err := l.startMember(); err != nil {
			return nil, err
		}
		r.Reader, r.layers = bufio.NewReader(l), append(r.layers, l.member)
	}
}

// Gzipped reports whether there was any gzip to undo.
func (r *Reader) Gzipped() bool { return len(r.layers) > 0 }

// Release lets other Readers reuse the memory of r, which must not be read again.
func (r *Reader) Release() {
	for _, l := range r.layers {
		decompressors.Put(l)
	}
	r.layers = nil
}

// A layer undoes one gzip stream, which is a series of members.
type layer struct {
	src    *bufio.Reader
	member *gzip.Reader
	left   int64
	err    error // stays, since bufio forgets one that Peek has met
}

func (l *layer) Read(p []byte) (n int, _ error) {
	for n == 0 && l.err == nil && len(p) > 0 {
		n, l.err = l.member.Read(p)
		if l.left -= int64(n); l.left < 0 {
			l.err = ErrTooLarge
		} else if errors.Is(l.err, io.EOF) {
			l.err = nil
			if n == 0 { // looking for the next member may wait, so pass on what there is first
				l.err = l.startMember()
			}
		}
	}
	return n, l.err
}

// startMember skips zeros as gzip(1) does, since tapes and block devices pad files with them.
func (l *layer) startMember() error {
	for {
		if b, err := l.src.ReadByte(); err != nil {
			return err
		} else if b != 0 {
			break
		}
	}
	_ = l.src.UnreadByte() // it has just been read
	err := l.member.Reset(l.src)
	l.member.Multistream(false)
	return err
}

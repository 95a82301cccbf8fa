package ingest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

const (
	// maxGzipLayers allows for a .pb.gz that was gzipped again on its way.
	maxGzipLayers = 3
	// Parsed, a profile takes many times its size. Only one request above this size is at a time.
	largeBytes = 2 << 20
)

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// An unpacker gunzips the data of one request, within one limit for all of it.
type unpacker struct {
	*Service
	ctx      context.Context
	used     int64
	hasLarge bool
}

// unpack returns data with no gzip left, since pprof would undo that with no limit.
func (u *unpacker) unpack(data []byte) (_ []byte, err error) {
	for layer := 0; bytes.HasPrefix(data, []byte{0x1f, 0x8b}); layer++ {
		if layer == maxGzipLayers {
			return nil, fmt.Errorf("the upload is gzipped more than %d times over", maxGzipLayers)
		}
		if data, err = u.gunzip(data); err != nil {
			return nil, err
		}
	}
	if u.used += int64(len(data)); u.used > u.opts.MaxBytes {
		return nil, u.tooLarge()
	}
	if u.used > largeBytes && !u.hasLarge {
		select {
		case u.large <- struct{}{}:
			u.hasLarge = true
		case <-u.ctx.Done():
			return nil, unavailable(u.ctx.Err())
		}
	}
	return data, nil
}

// done must be called once the request's profiles are no longer in use.
func (u *unpacker) done() {
	if u.hasLarge {
		<-u.large
	}
}

func (u *unpacker) gunzip(data []byte) ([]byte, error) {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	err := r.Reset(bytes.NewReader(data))
	if err == nil {
		data, err = u.readAll(r)
	}
	if err != nil {
		return nil, fmt.Errorf("gunzip: %w", err)
	}
	return data, nil
}

func (u *unpacker) readAll(r io.Reader) ([]byte, error) {
	left := u.opts.MaxBytes - u.used
	data, err := io.ReadAll(io.LimitReader(r, left+1))
	if int64(len(data)) > left {
		return nil, u.tooLarge()
	}
	return data, err
}

func (u *unpacker) tooLarge() error {
	return fmt.Errorf("%w: the upload is over the server's --max-upload of %s", store.ErrTooLarge, term.Bytes(u.opts.MaxBytes))
}

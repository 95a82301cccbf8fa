package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

const (
	// maxGzipLayers allows for a .pb.gz that was gzipped again on its way.
	maxGzipLayers = 3
	// Parsed, a profile takes many times its size. Requests above this size take turns.
	largeBytes = 2 << 20
)

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// An intake reads one request, within one limit for all that it holds.
type intake struct {
	*Service
	ctx      context.Context
	used     int64
	records  int
	hasLarge bool
}

// unpack returns data with no gzip left, since pprof would undo that with no limit.
func (in *intake) unpack(data []byte) (_ []byte, err error) {
	for layer := 0; bytes.HasPrefix(data, []byte{0x1f, 0x8b}); layer++ {
		if layer == maxGzipLayers {
			return nil, fmt.Errorf("the upload is gzipped more than %d times over", maxGzipLayers)
		}
		if data, err = in.gunzip(data); err != nil {
			return nil, err
		}
	}
	if in.used += int64(len(data)); in.used > in.opts.MaxBytes {
		return nil, in.tooLarge()
	}
	if in.used > largeBytes {
		err = in.awaitLarge()
	}
	return data, err
}

func (in *intake) awaitLarge() error {
	if in.hasLarge {
		return nil
	}
	select {
	case in.large <- struct{}{}:
		in.hasLarge = true
		return nil
	case <-in.ctx.Done():
		return unavailable(in.ctx.Err())
	}
}

// done must be called once the request's profiles are no longer in use.
func (in *intake) done() {
	if in.hasLarge {
		<-in.large
	}
}

func (in *intake) gunzip(data []byte) ([]byte, error) {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	err := r.Reset(bytes.NewReader(data))
	if err == nil {
		data, err = in.readAll(r)
	}
	if err != nil && !errors.Is(err, store.ErrTooLarge) {
		return nil, fmt.Errorf("gunzip: %w", err)
	}
	return data, err
}

// readAll goes past largeBytes only in its turn.
func (in *intake) readAll(r io.Reader) ([]byte, error) {
	left := in.opts.MaxBytes - in.used
	limited := io.LimitReader(r, left+1)
	data, err := io.ReadAll(io.LimitReader(limited, largeBytes))
	if len(data) == largeBytes && err == nil {
		if err = in.awaitLarge(); err == nil {
			data, err = io.ReadAll(io.MultiReader(bytes.NewReader(data), limited))
		}
	}
	if int64(len(data)) > left {
		return nil, in.tooLarge()
	}
	return data, err
}

// countRecords bounds the memory of parsing, since two bytes of pprof can take a hundred.
// Real records are larger than bytesPerRecord on average.
func (in *intake) countRecords(data []byte) error {
	const bytesPerRecord, atLeast = 16, 1 << 20
	in.records += pprof.Records(data)
	return formats.Within(in.records, max(int(in.opts.MaxBytes/bytesPerRecord), atLeast), "samples, locations, functions and strings")
}

func (in *intake) tooLarge() error {
	return fmt.Errorf("%w: the upload is over the server's --max-upload of %s", store.ErrTooLarge, term.Bytes(in.opts.MaxBytes))
}

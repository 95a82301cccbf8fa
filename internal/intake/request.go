package intake

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/gunzip"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// Parsed, a profile takes many times its size. So large requests take turns.
const (
	largeBytes = 2 << 20
	// A request is also large if it needs more than one part in so many of the process's memory.
	largeShare = 64
	maxShare   = 4 // and it is refused past this
)

// A Request gathers the uploads of one request, within one limit for all that they hold.
type Request struct {
	service *Service
	ctx     context.Context
	began   time.Time
	uploads []*checkedUpload

	unpacked     int64 // bytes
	records      int
	memory       int64 // as parsers have estimated it
	hasLargeTurn bool
}

// Begin starts a request, which must be ended. ctx ends if the client gives up.
func (s *Service) Begin(ctx context.Context) *Request {
	return &Request{service: s, ctx: ctx, began: time.Now()}
}

// End lets the next large request go on. Call it once the profiles are no longer in use.
func (r *Request) End() {
	if r.hasLargeTurn {
		<-r.service.largeTurn
	}
}

// Add takes over the content of u, and checks that the store would take it. Its warnings are
// logged and counted at the commit, even if it holds nothing else.
func (r *Request) Add(u Upload) error {
	snapshots := u.Snapshots
	u.Snapshots = nil
	if err := u.prepare(); err != nil {
		return err
	}
	r.uploads = append(r.uploads, &checkedUpload{u, r.service.retries.digest(&u), r.began})
	for i, p := range snapshots { // each is committed on its own, and so needs a digest of its own
		part := Upload{Content: formats.Content{Profile: p}, From: u.From, Raw: u.Raw, Params: fmt.Sprint(u.Params, "\n", i), ID: u.ID}
		if err := r.Add(part); err != nil {
			return err
		}
	}
	return nil
}

// Warn notes that something else was left out of a request to which an upload has been added.
func (r *Request) Warn(text string) {
	last := r.uploads[len(r.uploads)-1]
	last.Warnings = append(last.Warnings, text)
}

// Warnings returns what was left out of the uploads that were added.
func (r *Request) Warnings() (all []string) {
	for _, u := range r.uploads {
		all = append(all, u.Warnings...)
	}
	return all
}

// Commit writes what was added, in order. If it fails halfway, a retry stores only the rest.
func (r *Request) Commit() error { return r.service.commit(r.ctx, r.uploads) }

// Unpack gunzips a profile if need be, and counts its size towards the request's limit. Parsers
// must get only what it returns, since pprof would undo gzip with no limit.
func (r *Request) Unpack(data []byte) ([]byte, error) {
	data, err := r.Gunzip(data)
	if err != nil {
		return nil, err
	}
	if r.unpacked += int64(len(data)); r.bytesLeft() < 0 {
		return nil, r.tooLarge()
	}
	if r.unpacked > largeBytes {
		err = r.awaitLargeTurn()
	}
	return data, err
}

// Gunzip is Unpack for an envelope: its size is limited, but only its parts are counted.
func (r *Request) Gunzip(data []byte) ([]byte, error) {
	if !gunzip.Gzipped(data) {
		return data, nil
	}
	plain, err := gunzip.NewReader(bufio.NewReader(bytes.NewReader(data)), r.service.opts.MaxBytes)
	if err == nil {
		defer plain.Release()
		data, err = r.ReadAll(plain)
	}
	switch {
	case errors.Is(err, gunzip.ErrTooLarge), errors.Is(err, store.ErrTooLarge):
		return nil, r.tooLarge()
	case err != nil:
		return nil, fmt.Errorf("gunzip: %w", err)
	}
	return data, nil
}

// ReadAll reads as much as the request's limit leaves room for.
func (r *Request) ReadAll(src io.Reader) ([]byte, error) {
	limited := io.LimitReader(src, r.bytesLeft()+1)
	data, err := io.ReadAll(io.LimitReader(limited, largeBytes))
	if len(data) == largeBytes && err == nil {
		if err = r.awaitLargeTurn(); err == nil {
			data, err = io.ReadAll(io.MultiReader(bytes.NewReader(data), limited))
		}
	}
	if int64(len(data)) > r.bytesLeft() {
		return nil, r.tooLarge()
	}
	return data, err
}

// CountRecords must be told of a profile's table entries before it is parsed, since two bytes
// of protobuf can take a hundred in memory. Real records are larger than bytesPerRecord on average.
func (r *Request) CountRecords(n int) error {
	const bytesPerRecord, atLeast = 16, 1 << 20
	r.records += n
	return cmp.Or(formats.Within(r.records, max(int(r.service.opts.MaxBytes/bytesPerRecord), atLeast), "samples, locations, functions and strings"),
		formats.Budget(r.Reserve).Entries(n))
}

// Reserve is the [formats.Budget] for all the parsers of a request.
func (r *Request) Reserve(bytes int64) error {
	all := r.service.opts.Memory()
	if r.memory += bytes; r.memory > all/maxShare {
		return fmt.Errorf("%w: parsed, the upload would take over a quarter of the server's --max-memory of %s", store.ErrTooLarge, term.Bytes(all))
	} else if r.memory > all/largeShare {
		return r.awaitLargeTurn()
	}
	return nil
}

func (r *Request) bytesLeft() int64 { return r.service.opts.MaxBytes - r.unpacked }

func (r *Request) tooLarge() error {
	return fmt.Errorf("%w: the upload is over the server's --max-upload of %s", store.ErrTooLarge, term.Bytes(r.service.opts.MaxBytes))
}

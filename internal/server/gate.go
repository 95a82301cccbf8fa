package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/term"
)

var errBusy = errors.New("the server is busy; try again")

// A gate bounds the memory and the CPU that one sort of request takes. A request gets its turn
// only once its body has arrived, so a slow client holds nothing but the bytes that it has sent.
type gate struct {
	maxBody     int64
	maxBuffered int64 // of all bodies together
	maxWaiting  int64
	patience    time.Duration // for a turn
	turns       chan struct{}

	buffered, waiting atomic.Int64
}

func (g *gate) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := &meteredReader{Reader: http.MaxBytesReader(w, r.Body, g.maxBody), gate: g}
		defer func() { g.buffered.Add(-body.read) }()
		var data []byte
		err := error(&http.MaxBytesError{})
		if r.ContentLength <= g.maxBody {
			data, err = io.ReadAll(body)
		}
		if err == nil {
			err = g.enter(r.Context())
		}
		if err != nil {
			g.refuse(w, r, err)
			return
		}
		defer func() { <-g.turns }()
		buffered := *r
		buffered.Body = io.NopCloser(bytes.NewReader(data))
		next.ServeHTTP(w, &buffered)
	})
}

func (g *gate) enter(ctx context.Context) error {
	select {
	case g.turns <- struct{}{}: // an upload counts even if its client has not waited for the answer
		return nil
	default:
	}
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > g.maxWaiting {
		return errBusy
	}
	select {
	case g.turns <- struct{}{}:
		return nil
	case <-ctx.Done():
	case <-time.After(g.patience):
	}
	return errBusy
}

func (g *gate) refuse(w http.ResponseWriter, r *http.Request, err error) {
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		refuse(w, r, http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over the limit of %s", term.Bytes(g.maxBody)))
	case errors.Is(err, errBusy):
		w.Header().Set("Retry-After", "1")
		refuse(w, r, http.StatusServiceUnavailable, err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		refuse(w, r, http.StatusRequestTimeout, errors.New("the body took too long to arrive"))
	default:
		refuse(w, r, http.StatusBadRequest, fmt.Errorf("read the body: %w", err))
	}
}

// A meteredReader charges what it reads to a gate.
type meteredReader struct {
	io.Reader
	gate *gate
	read int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.read += int64(n)
	if m.gate.buffered.Add(int64(n)) > m.gate.maxBuffered && n > 0 {
		// At once, or the other large bodies would be refused too, and none would get through.
		m.gate.buffered.Add(-m.read)
		m.read = 0
		return n, errBusy
	}
	return n, err
}

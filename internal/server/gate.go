package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/term"
)

var errBusy = errors.New("the server is busy; try again")

// A gate bounds how many requests of one sort run at once. A request gets its turn only once its
// body has arrived, so a slow sender holds nothing but the bytes that it has sent.
type gate struct {
	maxBody    int64
	bodies     bodyPool
	maxWaiting int64
	maxWait    time.Duration
	turns      chan struct{}
	// outlivesClient keeps a request in the queue after its client has hung up.
	outlivesClient bool

	waiting atomic.Int64
}

// A turn is a request's leave to run.
type turn struct {
	deadline time.Time // for any further wait
	// giveUp lets the next request run while this one waits for something else. It may be called again.
	giveUp func()
}

type gatedHandler func(http.ResponseWriter, *http.Request, turn)

func (g *gate) wrap(next gatedHandler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received := &body{pool: &g.bodies}
		defer received.release()
		err := error(&http.MaxBytesError{})
		if r.ContentLength <= g.maxBody {
			_, err = io.CopyBuffer(received, http.MaxBytesReader(w, r.Body, g.maxBody), make([]byte, 8<<10))
		}
		t := turn{deadline: time.Now().Add(g.maxWait), giveUp: sync.OnceFunc(func() { <-g.turns })}
		if err == nil {
			err = g.enter(r.Context())
		}
		if err != nil {
			g.refuse(w, r, err)
			return
		}
		defer t.giveUp()
		buffered := *r
		buffered.Body = io.NopCloser(received.reader())
		next(w, &buffered, t)
	})
}

func (g *gate) enter(ctx context.Context) error {
	select {
	case g.turns <- struct{}{}:
		return nil
	default:
	}
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > g.maxWaiting {
		return errBusy
	}
	if g.outlivesClient {
		ctx = context.WithoutCancel(ctx)
	}
	select {
	case g.turns <- struct{}{}:
		return nil
	case <-ctx.Done():
	case <-time.After(g.maxWait):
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

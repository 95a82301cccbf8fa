// Package intake stores uploads, whatever protocol brought them. It keeps a live session for
// each run of a client, recognises retries, and bounds the memory that a request takes.
//
// A protocol's handler calls [Service.Begin], reads and parses its body through the [Request],
// adds each profile to it, and commits. So a request is read whole before any of it is written,
// and is answered only once it is committed. How many requests run at once is for the caller to
// bound.
package intake

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/store"
)

// ErrUnavailable marks the errors after which the same request may succeed. Any other error is
// a fault in the request, and matches [store.ErrTooLarge] if that is its size.
var ErrUnavailable = errors.New("unavailable")

// unavailable matches ErrUnavailable, and reads as its cause.
type unavailable struct{ error }

func (e unavailable) Unwrap() []error { return []error{e.error, ErrUnavailable} }

// Options configure a Service. Only MaxMemory may be zero.
type Options struct {
	MaxBytes    int64         // of one request, before and after gunzip
	MaxMemory   int64         // of the process
	MaxSessions int           // live at once
	Timeout     time.Duration // without an upload, after which a session ends
	Log         *slog.Logger
}

// Memory returns MaxMemory, or its default, which has room for the largest real uploads.
func (o Options) Memory() int64 { return cmp.Or(o.MaxMemory, max(2<<30, 128*o.MaxBytes)) }

// A Service writes uploads to a store.
type Service struct {
	opts      Options
	runs      *runs
	retries   *retries
	largeTurn chan struct{} // held by the one large request that may be in memory as profiles
	aside     chan struct{} // held by those that have given up their own turn to wait for that

	stored, repeated atomic.Uint64
	losses           losses
}

// New returns a Service, which must be closed before the store is.
func New(st *store.Store, opts Options) *Service {
	return &Service{opts: opts, runs: newRuns(st, opts), retries: newRetries(), largeTurn: make(chan struct{}, 1), aside: make(chan struct{}, maxAside)}
}

// MaxBytes returns the limit on the size of a request.
func (s *Service) MaxBytes() int64 { return s.opts.MaxBytes }

// Close ends every session. Requests that come later are refused.
func (s *Service) Close() error { return s.runs.close() }

// Stats are what a Service has done since it started.
type Stats struct {
	Stored     uint64 // profiles and recordings
	Repeated   uint64 // those that were sent again, and not stored again
	Incomplete uint64 // those that were accepted, and of which something was left out

	Live      int    // sessions
	Started   uint64 // sessions
	Displaced uint64 // sessions that were ended early, to make room for others
}

// Stats returns the figures so far.
func (s *Service) Stats() Stats {
	return Stats{
		Stored: s.stored.Load(), Repeated: s.repeated.Load(), Incomplete: s.losses.uploads.Load(),
		Live: s.runs.count(), Started: s.runs.started.Load(), Displaced: s.runs.displaced.Load(),
	}
}

// commit writes the uploads of one request, in order. ctx ends if the client gives up.
func (s *Service) commit(ctx context.Context, uploads []*checkedUpload) error {
	for i, u := range uploads {
		if u.IsEmpty() {
			s.losses.report(s.opts.Log, u.From.session.Name, u.Warnings)
			continue
		}
		err := s.runs.use(u.From, func(session *store.Session) error { return s.write(ctx, session, u) })
		if err == nil {
			continue
		}
		s.retries.expect(uploads[:i]...)
		if errors.Is(err, store.ErrInvalid) || errors.Is(err, store.ErrTooLarge) || errors.Is(err, store.ErrOverflow) {
			return err // the store will never take it
		}
		return unavailable{err}
	}
	if ctx.Err() != nil {
		s.retries.expect(uploads...)
	}
	return nil
}

// write runs while the session is locked, so a retry that arrives during a slow first attempt
// waits, and then sees whether that was stored.
func (s *Service) write(ctx context.Context, session *store.Session, u *checkedUpload) (err error) {
	repeated := false
	switch {
	case s.retries.take(u), ctx.Err() != nil && s.retries.overtaken(u):
		repeated = true
	case u.Profile != nil:
		_, err = session.WriteProfile(u.Profile)
	default:
		err = session.WriteTimeline(&u.Timeline)
	}
	if err != nil {
		return err
	}
	if repeated {
		s.repeated.Add(1)
	} else {
		s.stored.Add(1)
		s.retries.noteStored(u)
		s.losses.report(s.opts.Log, u.From.session.Name, u.Warnings)
	}
	if u.ID != "" || ctx.Err() != nil {
		s.retries.expect(u)
	}
	return nil
}

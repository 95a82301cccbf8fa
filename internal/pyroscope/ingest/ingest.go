// Package ingest stores what Pyroscope's clients upload, through POST /ingest and the Push
// service. A request is read whole before any of it is written, and is answered only once it
// is committed.
//
// How many requests run at once is for the caller to bound.
package ingest

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/store"
)

// Options configure a Service. None may be zero.
type Options struct {
	MaxBytes    int64         // of one request, before and after gunzip
	MaxSessions int           // live at once
	Timeout     time.Duration // without an upload, after which a session ends
	Log         *slog.Logger
}

// A Service writes uploads to a store.
type Service struct {
	opts    Options
	runs    *runs
	retries *retries
	large   chan struct{} // held by the one large request that may be in memory as profiles

	stored, repeated atomic.Uint64
}

// New returns a Service, which must be closed before the store is.
func New(st *store.Store, opts Options) *Service {
	return &Service{opts: opts, runs: newRuns(st, opts), retries: newRetries(), large: make(chan struct{}, 1)}
}

// Close ends every session. Requests that come later are refused.
func (s *Service) Close() error { return s.runs.close() }

// Stats are what a Service has done since it started.
type Stats struct {
	Stored   uint64 // profiles and recordings
	Repeated uint64 // those that were sent again, and not stored again

	Live      int    // sessions
	Started   uint64 // sessions
	Displaced uint64 // sessions that were ended early, to make room for others
}

// Stats returns the figures so far.
func (s *Service) Stats() Stats {
	return Stats{
		Stored: s.stored.Load(), Repeated: s.repeated.Load(),
		Live: s.runs.count(), Started: s.runs.started.Load(), Displaced: s.runs.displaced.Load(),
	}
}

// commit writes the uploads of one request, in order. ctx ends if the client gives up.
func (s *Service) commit(ctx context.Context, uploads ...*upload) error {
	for i, u := range uploads {
		err := s.runs.use(u.run, func(session *store.Session) error { return s.write(ctx, session, u) })
		if err != nil {
			s.retries.expect(uploads[:i]...)
			return storeRefusal(err)
		}
	}
	if ctx.Err() != nil {
		s.retries.expect(uploads...)
	}
	return nil
}

// write runs while the session is held, so a retry that has caught up with a stalled
// upload waits to learn what became of it.
func (s *Service) write(ctx context.Context, session *store.Session, u *upload) (err error) {
	counter := &s.stored
	switch {
	case s.retries.take(u):
		counter = &s.repeated
	case u.Profile != nil:
		_, err = session.WriteProfile(u.Profile)
	default:
		err = session.WriteTimeline(&u.Timeline)
	}
	if err != nil {
		return err
	}
	counter.Add(1)
	if u.hasID || ctx.Err() != nil {
		s.retries.expect(u)
	}
	return nil
}

// storeRefusal tells what the store will never take from what it cannot take now.
func storeRefusal(err error) error {
	if errors.Is(err, store.ErrInvalid) || errors.Is(err, store.ErrTooLarge) || errors.Is(err, store.ErrOverflow) {
		return unreadable(err)
	}
	return unavailable(err)
}

package recorder

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/profstore/profstore/store"
)

// retryAfter is how long writes are dropped untried after one has failed. Trying may mean
// creating a chunk, which is too slow to do for each marker on a full disk.
const retryAfter = time.Second

// A sink is the session that the recorder writes to, and what happens when it cannot.
type sink struct {
	dir  string
	opts *Options

	current   atomic.Pointer[connection]
	failedAt  atomic.Pointer[time.Time] // nil while writes succeed
	dropped   atomic.Uint64
	reporting atomic.Bool
}

// A connection is an open store and the recorder's session in it.
type connection struct {
	store   *store.Store
	session *store.Session
}

func openSink(dir string, opts *Options) (*sink, error) {
	st, err := store.Open(dir, &opts.Store)
	if err != nil {
		return nil, err
	}
	s := &sink{dir: st.Dir(), opts: opts}
	if err := s.startSession(st); err != nil {
		return nil, errors.Join(err, st.Close())
	}
	return s, nil
}

// startSession starts a session in st, and sends all later records there.
func (s *sink) startSession(st *store.Store) error {
	session, err := st.StartSession(store.SessionOptions{Name: s.opts.Name, Labels: s.opts.Labels})
	if err != nil {
		return err
	}
	if !s.opts.NoCrashOutput {
		f, err := session.CrashFile()
		if err == nil {
			err = debug.SetCrashOutput(f, debug.CrashOptions{})
		}
		if err != nil {
			s.report(fmt.Errorf("a crash report will not be kept: %w", err))
		}
	}
	if old := s.current.Swap(&connection{st, session}); old != nil {
		_ = old.store.Close() // its files are gone
	}
	return nil
}

// reconnect starts a new session if the store has been deleted or replaced, and reports whether it did.
func (s *sink) reconnect() bool {
	moved, err := s.renew()
	if err != nil {
		s.report(fmt.Errorf("the store is broken: %w", err))
	} else if moved {
		s.failedAt.Store(nil)
		s.report(fmt.Errorf("the store in %s was removed or broken; recording goes on in a new session", s.dir))
	}
	return moved
}

// renew gives a store that was only mended no second session, since that would count the process's
// allocations twice.
func (s *sink) renew() (moved bool, err error) {
	old := s.current.Load().store
	st, err := old.Renew()
	if err != nil || st == old {
		return false, err
	}
	if err := s.startSession(st); err != nil {
		return false, errors.Join(err, st.Close())
	}
	return true, nil
}

// session returns where to write, or nil if the record is to be dropped. The caller passes the
// result of its write to wrote.
func (s *sink) session() *store.Session {
	if at := s.failedAt.Load(); at != nil {
		if time.Since(*at) < retryAfter || !s.failedAt.CompareAndSwap(at, nil) {
			s.drop()
			return nil
		}
	}
	return s.current.Load().session
}

// drop counts a record that is given up, here and in the store.
func (s *sink) drop() { s.current.Load().session.ReportDropped(s.dropped.Add(1)) }

// wrote counts and reports a write that failed, and returns whether it succeeded.
func (s *sink) wrote(err error) bool {
	if err == nil || errors.Is(err, store.ErrClosed) { // a write that races with Stop is no loss
		return err == nil
	}
	// Where the fault is the record's own, the next may well succeed.
	if s.drop(); !errors.Is(err, store.ErrInvalid) && !errors.Is(err, store.ErrTooLarge) && !errors.Is(err, syscall.EFBIG) {
		s.failedAt.Store(new(time.Now()))
	}
	s.report(err)
	return false
}

// write is session and wrote in one call, for records that can afford a closure.
func (s *sink) write(to func(*store.Session) error) bool {
	session := s.session()
	return session != nil && s.wrote(to(session))
}

// report calls OnError on a new goroutine, since it may log, and so come back here.
func (s *sink) report(err error) {
	if s.opts.OnError != nil && s.reporting.CompareAndSwap(false, true) {
		go func() {
			defer s.reporting.Store(false)
			defer func() { _ = recover() }() // there is nobody left to tell
			s.opts.OnError(err)
		}()
	}
}

func (s *sink) sync() error { return s.current.Load().store.Sync() }

func (s *sink) close() (err error) {
	if !s.opts.NoCrashOutput {
		err = debug.SetCrashOutput(nil, debug.CrashOptions{})
	}
	return errors.Join(err, s.current.Load().store.Close())
}

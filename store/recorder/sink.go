package recorder

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/store"
)

// retryAfter is how long writes are dropped untried after one has failed. Trying may mean
// creating a chunk, which is too slow to do for each marker on a full disk.
const retryAfter = time.Second

// A sink is the session that the recorder writes to, and what happens when it cannot.
type sink struct {
	dir  string
	opts *Options

	current   atomic.Pointer[target]
	failedAt  atomic.Pointer[time.Time] // nil while writes succeed
	dropped   atomic.Uint64
	reporting atomic.Bool
}

type target struct {
	store   *store.Store
	session *store.Session
	storeID [16]byte
}

func openSink(dir string, opts *Options) (*sink, error) {
	s := &sink{dir: dir, opts: opts}
	if err := s.connect(); err != nil {
		return nil, err
	}
	s.dir = s.current.Load().store.Dir()
	return s, nil
}

// connect starts a session, and makes it the one that is written to, unless the store is still the
// same: a second session there would count the process's allocations again.
func (s *sink) connect() error {
	st, err := store.Open(s.dir, &s.opts.Store)
	if err != nil {
		return err
	}
	t := &target{store: st}
	state, err := meta.Read(st.Dir())
	if old := s.current.Load(); err == nil && old != nil && old.storeID == state.StoreID {
		return st.Close()
	}
	if err == nil {
		t.storeID = state.StoreID
		t.session, err = st.StartSession(store.SessionOptions{Name: s.opts.Name, Labels: s.opts.Labels})
	}
	if err != nil {
		return errors.Join(err, st.Close())
	}
	if !s.opts.NoCrashOutput {
		f, err := t.session.CrashFile()
		if err == nil {
			err = debug.SetCrashOutput(f, debug.CrashOptions{})
		}
		if err != nil {
			s.report(fmt.Errorf("a crash report will not be kept: %w", err))
		}
	}
	if old := s.current.Swap(t); old != nil {
		_ = old.store.Close() // its store is gone
	}
	return nil
}

// repair starts anew if the store has been deleted or replaced, and reports whether it did.
func (s *sink) repair() bool {
	before := s.current.Load()
	state, err := meta.Read(s.dir)
	if err == nil && state.StoreID == before.storeID {
		return false
	}
	if err = s.connect(); err != nil {
		s.report(fmt.Errorf("the store is broken: %w", err))
		return false
	}
	if s.current.Load() == before {
		return false
	}
	s.failedAt.Store(nil)
	s.report(fmt.Errorf("the store in %s was removed or broken; recording goes on in a new session", s.dir))
	return true
}

// session returns where to write, or nil if the record is to be dropped. The caller passes the
// result of its write to wrote.
func (s *sink) session() *store.Session {
	if at := s.failedAt.Load(); at != nil {
		if time.Since(*at) < retryAfter || !s.failedAt.CompareAndSwap(at, nil) {
			s.dropped.Add(1)
			return nil
		}
	}
	return s.current.Load().session
}

// wrote takes the result of a write, and reports whether it succeeded.
func (s *sink) wrote(err error) bool {
	if err == nil || errors.Is(err, store.ErrClosed) { // which only races with Stop
		return err == nil
	}
	if s.dropped.Add(1); !errors.Is(err, store.ErrInvalid) && !errors.Is(err, store.ErrTooLarge) {
		s.failedAt.Store(new(time.Now()))
	}
	s.report(err)
	return false
}

// write is for records that are not on the program's own path.
func (s *sink) write(to func(*store.Session) error) bool {
	session := s.session()
	return session != nil && s.wrote(to(session))
}

// report never runs the callback on the caller's goroutine, where it might log, and so write again.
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

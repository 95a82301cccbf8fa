package intake

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/store"
)

const (
	// Each new chunk repeats the header of every live session. Headers may take this share of
	// the budget, which is half of a usual chunk.
	headerShare    = 128
	maxHeaderBytes = 2 << 20

	// A run whose uploads span this long is a regular client, and is likely to upload again.
	regularAfter = time.Second
)

// A run is the live session of one run of a client.
type run struct {
	mu      sync.Mutex     // held for each write
	session *store.Session // nil until it is started

	// Guarded by runs.mu. A run that has users does not end.
	key         string
	users       int
	first, last time.Time // of its uploads
	idle        *time.Timer
}

// runs are the live sessions. It ends those that go quiet, and bounds the number and the
// size of the rest.
type runs struct {
	st   *store.Store
	opts Options

	started, displaced atomic.Uint64
	pending            sync.WaitGroup // writes and ends that are under way

	mu     sync.Mutex
	byKey  map[string]*run // nil once closed
	bytes  int64           // of the keys, which are about as large as the headers
	warned time.Time
}

func newRuns(st *store.Store, opts Options) *runs {
	return &runs{st: st, opts: opts, byKey: map[string]*run{}}
}

func (rs *runs) count() int {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return len(rs.byKey)
}

// use calls write with the sender's session, which it starts if need be.
func (rs *runs) use(from *Sender, write func(*store.Session) error) error {
	r := rs.acquire(from.key)
	if r == nil {
		return store.ErrClosed
	}
	defer rs.release(r)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.session == nil {
		limits, err := rs.st.Limits()
		if err != nil {
			return err
		}
		rs.end(rs.makeRoom(min(limits.MaxBytes/headerShare, maxHeaderBytes))...)
		if r.session, err = rs.st.StartSession(from.session); err != nil {
			return err
		}
		rs.started.Add(1)
		rs.opts.Log.Debug("session started", "session", r.session.ID(), "name", from.session.Name)
	}
	return write(r.session)
}

func (rs *runs) acquire(key string) *run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.byKey == nil {
		return nil
	}
	r := rs.byKey[key]
	if r == nil {
		r = &run{key: key, first: time.Now()}
		r.idle = time.AfterFunc(rs.opts.Timeout, func() { rs.expire(r) })
		rs.byKey[key], rs.bytes = r, rs.bytes+int64(len(key))
	}
	r.users, r.last = r.users+1, time.Now()
	rs.pending.Add(1)
	return r
}

func (rs *runs) release(r *run) {
	defer rs.pending.Done()
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r.users--; r.users == 0 && r.session == nil {
		rs.remove(r)
	} else {
		r.idle.Reset(rs.opts.Timeout)
	}
}

// remove forgets a run that has no users. rs.mu is held.
func (rs *runs) remove(r *run) {
	r.idle.Stop()
	delete(rs.byKey, r.key)
	rs.bytes -= int64(len(r.key))
}

func (rs *runs) expire(r *run) {
	rs.mu.Lock()
	if rs.byKey[r.key] != r || r.users > 0 || time.Since(r.last) < rs.opts.Timeout {
		rs.mu.Unlock()
		return // it has ended, or an upload came just in time
	}
	rs.remove(r)
	rs.pending.Add(1)
	rs.mu.Unlock()
	defer rs.pending.Done()
	rs.end(r)
}

// makeRoom removes runs until the rest are within bounds, and returns them.
func (rs *runs) makeRoom(maxBytes int64) (removed []*run) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for len(rs.byKey) > rs.opts.MaxSessions || rs.bytes > maxBytes {
		var victim *run
		for _, r := range rs.byKey {
			if r.users == 0 && (victim == nil || r.endsBefore(victim)) {
				victim = r
			}
		}
		if victim == nil {
			break
		}
		rs.remove(victim)
		removed = append(removed, victim)
	}
	if rs.displaced.Add(uint64(len(removed))); len(removed) > 0 && time.Since(rs.warned) > time.Minute {
		rs.warned = time.Now()
		rs.opts.Log.Warn("ending sessions early: there are more than --max-sessions or the store's budget allows; does a label change with each upload?",
			"live", len(rs.byKey))
	}
	return removed
}

// endsBefore orders the runs to end early. Regular clients come last, so that a client whose
// labels change with each upload ends only its own sessions.
func (r *run) endsBefore(other *run) bool {
	if r.isRegular() != other.isRegular() {
		return other.isRegular()
	}
	return r.last.Before(other.last)
}

func (r *run) isRegular() bool { return r.last.Sub(r.first) >= regularAfter }

// end closes the sessions of removed runs. No request waits for the outcome, so it is logged.
func (rs *runs) end(removed ...*run) {
	for _, r := range removed {
		if err := r.session.Close(); err != nil {
			rs.opts.Log.Error("session not ended cleanly", "session", r.session.ID(), "error", err)
		} else {
			rs.opts.Log.Debug("session ended", "session", r.session.ID())
		}
	}
}

// close ends the sessions all at once, so that they share their syncs.
func (rs *runs) close() error {
	rs.mu.Lock()
	all := rs.byKey
	rs.byKey = nil
	rs.mu.Unlock()
	rs.pending.Wait()
	errs := make(chan error, len(all))
	var ending sync.WaitGroup
	for _, r := range all {
		if r.idle.Stop(); r.session != nil {
			ending.Go(func() { errs <- r.session.Close() })
		}
	}
	ending.Wait()
	close(errs)
	for err := range errs {
		if err != nil && !errors.Is(err, store.ErrFull) { // a full store cannot record the end, but the session is closed
			return err
		}
	}
	return nil
}

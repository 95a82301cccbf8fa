package view

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

// last stands for the newest session. It is not listed, so that a walk meets each session once.
const last = "last"

// maxAge is how far behind the store the view may be.
const maxAge = time.Second

// A listing remembers the store's sessions, since each query lists the whole store and a
// walk would make one for each path.
type listing struct {
	st *store.Store

	mu      sync.Mutex // held while the store is read, so that callers share the work
	all     []store.SessionInfo
	began   time.Time
	expires time.Time
}

// sessions returns the sessions by ID, as they were no earlier than asOf. Nobody may change them.
func (l *listing) sessions(asOf time.Time) ([]store.SessionInfo, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if l.began.After(asOf) && now.Before(l.expires) {
		return l.all, nil
	}
	all, err := analysis.Collect(l.st.Sessions(context.Background(), store.Query{}))
	if analysis.Failed(err) { // damage is told of with the files that it touches
		return nil, err
	}
	// A small store is then always fresh, and a walk of a large one spends little on listing it.
	l.all, l.began, l.expires = all, now, time.Now().Add(min(20*time.Since(now), maxAge))
	return all, nil
}

func (l *listing) expire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expires = time.Time{}
}

// find returns the session of a folder. A new session is found at once.
func (l *listing) find(folder string) (*store.SessionInfo, error) {
	number, _ := strconv.ParseUint(folder, 10, 64)
	id := store.SessionID(number)
	if folder == last {
		all, err := l.sessions(time.Now())
		if len(all) == 0 {
			return nil, cmp.Or(err, fs.ErrNotExist)
		}
		return &all[len(all)-1], nil
	}
	if id.String() != folder {
		return nil, fs.ErrNotExist
	}
	for _, asOf := range []time.Time{{}, time.Now()} {
		all, err := l.sessions(asOf)
		if err != nil {
			return nil, err
		}
		if i, found := slices.BinarySearchFunc(all, id, func(s store.SessionInfo, id store.SessionID) int { return cmp.Compare(s.ID, id) }); found {
			return &all[i], nil
		}
	}
	return l.findGone(id)
}

// findGone returns a session of which only a summary is left. Those are not listed, since they lack the usual files.
func (l *listing) findGone(id store.SessionID) (*store.SessionInfo, error) {
	found, err := analysis.Collect(l.st.Sessions(context.Background(), store.Query{Sessions: []store.SessionID{id}, Summaries: store.Summaries{Use: store.WhereEvicted}}))
	if analysis.Failed(err) {
		return nil, err
	} else if len(found) == 0 || found[0].ID != id {
		return nil, fs.ErrNotExist
	}
	return &found[0], nil
}

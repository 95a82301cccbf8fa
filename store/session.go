package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
)

// A SessionID names a session. IDs count up from 1, and are never reused.
type SessionID uint64

func (id SessionID) String() string { return strconv.FormatUint(uint64(id), 10) }

// SessionOptions describe a new session.
type SessionOptions struct {
	// Name is the service or program. The default is the name of the executable.
	Name   string
	Labels map[string]string

	// Imported marks a session of records that were made elsewhere. Its start and end
	// are those of its records, its cumulative profiles may continue the last import of
	// the same name and labels, and while it is open it never evicts itself.
	Imported bool
	// Endless lets an import evict its own start, as a recording does.
	Endless bool
	// Remote says that the session is about another process, so that it is closed, and has
	// not crashed, if this one dies.
	Remote bool
}

// A Session records one run of one program, or one import. It is live until it is
// closed, and has crashed if its process ends first.
type Session struct {
	st        *Store
	id        SessionID
	header    sessionHeader
	lane      *lane
	keepWhole bool // it is an import that must not evict its own start

	// Guarded by lane.mu.
	closed    bool
	records   uint64 // those that index.Counts counts
	crashFile *os.File
	levels    map[Counter]level
	pauses    map[string]int64 // when each open one began, by reason

	// Guarded by lane.symbolsMu.
	latest      map[lineage]*ancestor
	lastSamples cache[Thread, *lastSample]
}

// StartSession starts a session, which other processes see at once.
func (st *Store) StartSession(opts SessionOptions) (*Session, error) {
	if err := cmp.Or(st.checkWritable(), opts.check()); err != nil {
		return nil, err
	}
	var id SessionID
	err := st.meta.Update(func(state *meta.State) error {
		state.LastSession++
		id = SessionID(state.LastSession)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return st.openSession(id, 0, opts.Imported && !opts.Endless, sessionHeader{
		headerStart: headerStart{imported: opts.Imported, remote: opts.Remote, start: st.clock.now()},
		name:        cmp.Or(opts.Name, filepath.Base(os.Args[0])),
		labels:      maps.Clone(opts.Labels),
	})
}

// ReopenSession makes an imported session live again, to add to it.
func (st *Store) ReopenSession(ctx context.Context, id SessionID) (*Session, error) {
	if err := st.checkWritable(); err != nil {
		return nil, err
	}
	// The claim lasts until the session is live, which keeps others out from then on.
	release, err := meta.Access(st.Dir()).Claim(filepath.Join(st.Dir(), "session-"+id.String()+".lock"))
	if err != nil {
		return nil, err
	} else if release == nil {
		return nil, invalid("session %v: another import is about to write to it", id)
	}
	defer release()
	known, err := st.findSession(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case !known.Imported:
		return nil, invalid("session %v: it is a recording, and only an import can be added to", id)
	case known.Status == Live:
		return nil, invalid("session %v: another import is still writing to it", id)
	}
	header, kept := known.header, known.parts.counts()
	header.continued = true
	header.earlier = known.EvictedRecords + kept.Total()
	return st.openSession(id, known.parts.lastPart().chunk.Number, true, header)
}

// openSession writes the header of a session, in no chunk before the given one, since
// a session's indices rise.
func (st *Store) openSession(id SessionID, notBefore chunkmgr.Number, keepWhole bool, header sessionHeader) (*Session, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.closed.Load() {
		return nil, ErrClosed
	}
	s := &Session{
		st: st, id: id, header: header, keepWhole: keepWhole, records: header.earlier, levels: map[Counter]level{}, pauses: map[string]int64{},
		latest: map[lineage]*ancestor{},
	}
	st.retention.setImporting(id, keepWhole)
	l, isNew := st.laneFor(s, notBefore)
	s.lane = l
	if err := s.join(notBefore); err != nil {
		st.retention.setImporting(id, false)
		if isNew {
			err = errors.Join(err, l.writer.Close())
		}
		return nil, fmt.Errorf("start session: %w", err)
	}
	if isNew {
		st.lanes = append(st.lanes, l)
	}
	if st.upkeep == nil {
		st.upkeep = st.startUpkeep()
	}
	return s, nil
}

func (s *Session) join(notBefore chunkmgr.Number) (err error) {
	l := s.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	write := l.write
	if l.writer.End().Chunk() < notBefore {
		write = l.rotate
	}
	if _, err = write(entryBuilder(s.header.entry(s.id))); err == nil {
		l.sessions = append(l.sessions, s)
	}
	return err
}

// preamble adds what a new chunk must know of the session. lane.mu is held.
func (s *Session) preamble(d *draft) {
	header := s.header
	header.continued, header.earlier = true, s.records
	d.add(header.entry(s.id))
	s.carryOver(d)
}

// ID returns the session's ID.
func (s *Session) ID() SessionID { return s.id }

// Sync makes the session's records survive power loss.
func (s *Session) Sync() error { return s.lane.sync() }

// Close ends the session and syncs it. Closing twice does nothing.
func (s *Session) Close() error {
	shared, err := s.leave()
	if shared {
		err = errors.Join(err, s.lane.sync())
	}
	return err
}

// leave ends the session, and its lane too unless other sessions share it.
func (s *Session) leave() (shared bool, err error) {
	st, l := s.st, s.lane
	st.mu.Lock()
	defer st.mu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.closed {
		return false, nil
	}
	s.closed = true
	defer s.removeCrashFile()
	st.retention.setImporting(s.id, false)
	end := sessionEndEntry(s.id, st.clock.now())
	if len(l.sessions) > 1 {
		_, err = l.write(entryBuilder(end))
		l.sessions = slices.DeleteFunc(l.sessions, func(other *Session) bool { return other == s })
		return true, err
	}
	// Parking a chunk ends its sessions too, so the record is not worth a new chunk.
	_, _ = l.writer.Append(end)
	l.sessions = nil
	st.lanes = slices.DeleteFunc(st.lanes, func(other *lane) bool { return other == l })
	return false, errors.Join(l.writer.Close(), l.syncErr)
}

// failed counts a write that the store could not take, and returns its error.
func (s *Session) failed(err error) error {
	if err != nil && !errors.Is(err, ErrClosed) && !errors.Is(err, ErrInvalid) {
		s.st.dropped.Add(1)
	}
	return err
}

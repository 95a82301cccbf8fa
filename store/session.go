package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/store/internal/invalid"
	"github.com/profstore/profstore/store/internal/query"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/write"
)

// A Session records one run of one program, or one import. It is live until it is
// closed, and has crashed if its process ends first.
type Session struct {
	st     *Store
	id     SessionID
	writer *write.Session

	lock *importLock // nil unless it is an import that must stay whole

	mu        sync.Mutex // guards the fields below, and is held while the session closes
	closed    bool
	crashFile *os.File
}

// StartSession starts a session, which other processes see at once.
func (st *Store) StartSession(opts SessionOptions) (*Session, error) {
	if err := cmp.Or(st.checkWritable(), opts.Check()); err != nil {
		return nil, err
	}
	st.summariseBeforeSession(opts.Imported)
	var id SessionID
	err := st.meta.Update(func(state *meta.State) error {
		state.LastSession++
		id = SessionID(state.LastSession)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var lock *importLock
	if opts.Imported && !opts.Endless {
		if lock, err = st.lockImport(id); err != nil {
			return nil, err
		}
	}
	return st.openSession(id, 0, lock, record.SessionHeader{
		HeaderStart: record.HeaderStart{Imported: opts.Imported, Remote: opts.Remote, Start: st.clock.Now()},
		Name:        cmp.Or(opts.Name, filepath.Base(os.Args[0])),
		Labels:      maps.Clone(opts.Labels),
	})
}

// ReopenSession makes an imported session live again, to add to it.
func (st *Store) ReopenSession(ctx context.Context, id SessionID) (*Session, error) {
	if err := st.checkWritable(); err != nil {
		return nil, err
	}
	lock, err := st.lockImport(id)
	if err != nil {
		return nil, err
	}
	st.summariseBeforeSession(true)
	known, err := st.findSession(ctx, id)
	switch {
	case err != nil:
	case !known.Imported:
		err = invalid.Errorf("session %v: it is a recording, and only an import can be added to", id)
	case known.Status == Live:
		err = invalid.Errorf("session %v: another import is still writing to it", id)
	}
	if err != nil {
		lock.unlock()
		return nil, err
	}
	header, kept := known.Header, known.Parts.Counts()
	header.Continued = true
	header.Earlier = known.EvictedRecords + kept.Total()
	return st.openSession(id, known.Parts.Last().Chunk.Number, lock, header)
}

// openSession takes over the lock of an import, if there is one.
func (st *Store) openSession(id SessionID, notBefore chunkmgr.Number, lock *importLock, header record.SessionHeader) (_ *Session, err error) {
	defer func() {
		if err != nil && lock != nil {
			lock.unlock()
		}
	}()
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.closed.Load() {
		return nil, ErrClosed
	}
	writer, err := st.writers.Open(id, notBefore, lock != nil, header)
	if err != nil && !header.Continued { // or its ID would pass for that of an evicted session
		_ = st.meta.Update(func(state *meta.State) error {
			state.Pruned.Add(uint64(id))
			return nil
		})
	}
	if err != nil {
		return nil, fmt.Errorf("start session: %w", err)
	}
	s := &Session{st: st, id: id, writer: writer, lock: lock}
	st.sessions[id] = s
	if st.upkeep == nil {
		st.upkeep = st.startUpkeep()
	}
	return s, nil
}

func (st *Store) findImported(id SessionID, header *record.SessionHeader, wanted record.Lineage) (*record.Ancestor, error) {
	ctx := context.Background()
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return nil, err
	}
	return query.LastImported(ctx, cat, id, header, wanted)
}

// ID returns the session's ID.
func (s *Session) ID() SessionID { return s.id }

// SetExit records that the process is about to end, and how. From then on the session counts as
// closed, even if the process dies first, and still takes records. A nil exit takes that back.
func (s *Session) SetExit(exit *Exit) error { return s.writer.SetExit(exit) }

// Close ends the session and syncs it. It fails if any sync has lost records of the session, or if
// part of an import has been evicted. Closing twice does nothing.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	err := s.writer.Close()
	if s.lock != nil {
		err = cmp.Or(err, s.st.checkImportIsWhole(s.id, s.writer.Chunks()))
		s.lock.unlock()
	}
	s.removeCrashFile()
	_ = s.st.saveDrops() // upkeep tries again

	s.st.mu.Lock()
	defer s.st.mu.Unlock()
	if s.st.sessions[s.id] == s { // or it has been reopened already
		delete(s.st.sessions, s.id)
	}
	return err
}

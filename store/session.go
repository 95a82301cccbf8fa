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
	"github.com/profstore/profstore/store/model"
)

// A Session records one run of one program, or one import. It is live until it is
// closed, and has crashed if its process ends first.
type Session struct {
	st     *Store
	id     SessionID
	writer *write.Session

	mu        sync.Mutex // guards the fields below, and is held while the session closes
	closed    bool
	crashFile *os.File
}

// StartSession starts a session, which other processes see at once.
func (st *Store) StartSession(opts SessionOptions) (*Session, error) {
	if err := cmp.Or(st.checkWritable(), model.CheckSession(&opts)); err != nil {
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
	return st.openSession(id, 0, opts.Imported && !opts.Endless, record.SessionHeader{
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
	// The claim lasts until the session is live, which keeps others out from then on.
	release, err := meta.Access(st.Dir()).Claim(filepath.Join(st.Dir(), "session-"+id.String()+".lock"))
	if err != nil {
		return nil, err
	} else if release == nil {
		return nil, invalid.Errorf("session %v: another import is about to write to it", id)
	}
	defer release()
	known, err := st.findSession(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case !known.Imported:
		return nil, invalid.Errorf("session %v: it is a recording, and only an import can be added to", id)
	case known.Status == Live:
		return nil, invalid.Errorf("session %v: another import is still writing to it", id)
	}
	header, kept := known.Header, known.Parts.Counts()
	header.Continued = true
	header.Earlier = known.EvictedRecords + kept.Total()
	return st.openSession(id, known.Parts.Last().Chunk.Number, true, header)
}

func (st *Store) openSession(id SessionID, notBefore chunkmgr.Number, keepWhole bool, header record.SessionHeader) (*Session, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.closed.Load() {
		return nil, ErrClosed
	}
	st.retention.setImporting(id, keepWhole)
	writer, err := st.writers.Open(id, notBefore, keepWhole, header)
	if err != nil {
		st.retention.setImporting(id, false)
		return nil, fmt.Errorf("start session: %w", err)
	}
	s := &Session{st: st, id: id, writer: writer}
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

// Close ends the session and syncs it. Closing twice does nothing.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.st.retention.setImporting(s.id, false)
	err := s.writer.Close()
	s.removeCrashFile()

	s.st.mu.Lock()
	defer s.st.mu.Unlock()
	if s.st.sessions[s.id] == s { // or it has been reopened already
		delete(s.st.sessions, s.id)
	}
	return err
}

package write

import (
	"errors"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A Session is a session that is open for writing.
type Session struct {
	pool      *Pool
	id        model.SessionID
	header    record.SessionHeader
	writer    *chunkWriter
	keepWhole bool // it is an import that must not evict its own start

	dropped uint64 // guarded by Drops.mu

	// Guarded by chunkWriter.mu.
	closed  bool
	chunks  []chunkmgr.Number // the first that it wrote to, and if keepWhole all the others
	exit    *model.Exit
	losses  lossCursor
	records uint64 // those that index.Counts counts
	levels  map[model.Counter]record.Level
	open    openIntervals
	pauses  map[string]int64 // when each open one began, by reason

	// Guarded by chunkWriter.symbolsMu.
	latest      map[record.Lineage]*record.Ancestor
	lastSamples record.Cache[model.Thread, *lastSample]
}

// Open writes the header of a session, in no chunk before the given one, since a session's
// indices rise.
func (p *Pool) Open(id model.SessionID, notBefore chunkmgr.Number, keepWhole bool, header record.SessionHeader) (*Session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &Session{
		pool: p, id: id, header: header, keepWhole: keepWhole, records: header.Earlier,
		levels: map[model.Counter]record.Level{}, pauses: map[string]int64{}, latest: map[record.Lineage]*record.Ancestor{},
	}
	cw, isNew := p.writerFor(s, notBefore)
	s.writer = cw
	if err := s.join(notBefore); err != nil {
		if isNew {
			err = errors.Join(err, cw.blocks.Close())
		}
		return nil, err
	}
	if isNew {
		p.writers = append(p.writers, cw)
	}
	return s, nil
}

func (s *Session) join(notBefore chunkmgr.Number) error {
	cw := s.writer
	cw.mu.Lock()
	defer cw.mu.Unlock()
	write := cw.write
	if cw.blocks.End().Chunk() < notBefore {
		write = cw.rotate
	}
	at, err := write(entryBuilder(s.header.Entry(s.id)))
	if err == nil {
		cw.sessions = append(cw.sessions, s)
		s.chunks, s.losses.heard = []chunkmgr.Number{at.Chunk()}, at.Chunk()-1
	}
	return err
}

// entered notes that the session goes on in a new chunk. chunkWriter.mu is held.
func (s *Session) entered(n chunkmgr.Number) {
	if s.keepWhole {
		s.chunks = append(s.chunks, n)
	}
}

// Chunks returns the chunks that an import which must stay whole wrote to. It has been closed.
func (s *Session) Chunks() []chunkmgr.Number { return s.chunks }

// preamble adds what a new chunk must know of the session. chunkWriter.mu is held.
func (s *Session) preamble(b *record.Batch) {
	header := s.header
	header.Continued, header.Earlier = true, s.records
	b.Add(header.Entry(s.id))
	s.carryOver(b)
	if s.exit != nil {
		b.Add(s.endEntry())
	}
}

// Sync does the work of [store.Session.Sync].
func (s *Session) Sync() error { return s.writer.sync(&s.losses) }

// Close ends the session and syncs it. It reports any loss in the session's life, even one that Sync has.
func (s *Session) Close() error {
	shared, err := s.leave()
	if shared {
		_ = s.writer.blocks.Sync()
	}
	if lost, cause := s.writer.blocks.LastLoss(); lost >= s.chunks[0] && !errors.Is(err, cause) {
		err = errors.Join(err, cause)
	}
	return err
}

// leave ends the session, and its chunk writer too unless other sessions share it.
func (s *Session) leave() (shared bool, err error) {
	p, cw := s.pool, s.writer
	p.mu.Lock()
	defer p.mu.Unlock()
	cw.mu.Lock()
	defer cw.mu.Unlock()
	if s.closed {
		return false, nil
	}
	s.closed = true
	end := s.endEntry()
	if len(cw.sessions) > 1 {
		_, err = cw.write(entryBuilder(end))
		cw.sessions = slices.DeleteFunc(cw.sessions, func(other *Session) bool { return other == s })
		return true, err
	}
	// Parking a chunk ends its sessions too, so the record is not worth a new chunk.
	_, _ = cw.blocks.Append(end)
	cw.sessions = nil
	p.writers = slices.DeleteFunc(p.writers, func(other *chunkWriter) bool { return other == cw })
	return false, cw.blocks.Close()
}

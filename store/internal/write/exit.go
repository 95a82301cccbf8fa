package write

import (
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// SetExit does the work of [store.Session.SetExit].
func (s *Session) SetExit(exit *model.Exit) error {
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	if s.closed {
		return model.ErrClosed
	}
	entry := s.header.Entry(s.id) // a second header reopens the session
	if s.exit = nil; exit != nil {
		s.exit = new(*exit)
		entry = s.endEntry()
	}
	_, err := s.writer.write(entryBuilder(entry))
	return s.failed(err)
}

// endEntry returns the record that the session ends now. chunkWriter.mu is held.
func (s *Session) endEntry() []byte {
	return record.SessionEndEntry(s.id, s.pool.Clock.Now(), record.Ending{Exit: s.exit})
}

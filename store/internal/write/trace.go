package write

import (
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// WriteTrace does the work of [store.Session.WriteTrace].
func (s *Session) WriteTrace(t *model.Trace) (stored int64, err error) {
	if err := t.Check(); err != nil {
		return 0, err
	}
	entry := record.TraceEntry(s.id, t) // compressed before the lock is taken
	cw := s.writer
	cw.mu.Lock()
	defer cw.mu.Unlock()
	if s.closed {
		return 0, model.ErrClosed
	}
	if _, err := cw.write(entryBuilder(entry)); err != nil {
		return 0, s.failed(err)
	}
	return int64(len(entry)), nil
}

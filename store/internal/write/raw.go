package write

import (
	"encoding/binary"
	"errors"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// Append does the work of [store.Session.Append].
func (s *Session) Append(data []byte) (model.BlockIndex, error) {
	cw := s.writer
	cw.mu.Lock()
	defer cw.mu.Unlock()
	if s.closed {
		return 0, model.ErrClosed
	}
	size := 1 + wire.UvarintLen(uint64(s.id)) + len(data)
	i, err := cw.blocks.Reserve(size, func(entry []byte) int {
		entry[0] = byte(record.KindRaw)
		n := 1 + binary.PutUvarint(entry[1:], uint64(s.id))
		return n + copy(entry[n:], data)
	})
	if err != nil && errors.Is(err, chunkmgr.ErrNoRoom) {
		i, err = cw.rotate(entryBuilder(append(record.NewEntry(record.KindRaw, s.id), data...)))
	}
	if err != nil {
		return 0, s.failed(err)
	}
	s.records++
	return i, nil
}

// WriteCrashReport does the work of [store.Session.WriteCrashReport].
func (s *Session) WriteCrashReport(report model.CrashReport) error {
	entry := record.CrashReportEntry(s.id, report)
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	if s.closed {
		return model.ErrClosed
	}
	_, err := s.writer.write(entryBuilder(entry))
	return s.failed(err)
}

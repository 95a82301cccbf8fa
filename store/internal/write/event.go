package write

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// Bounds on what a session remembers.
const (
	maxCarriedCounters = 4096
	maxKeptScratch     = 64 << 10
)

// writeEvent commits the one event that encode appends. chunkWriter.mu is held, and so is
// chunkWriter.symbolsMu if the event has symbols.
func (s *Session) writeEvent(kind record.Kind, hasSymbols bool, encode func(*record.EventEncoder) error) error {
	if s.closed {
		return model.ErrClosed
	}
	cw := s.writer
	e := &cw.encoder
	s.beginEvent(e, cw.dict, kind)
	err := encode(e)
	// Nearly always, the chunk defines all that the event refers to, and has room.
	defined := !cw.dict.HasPending(hasSymbols)
	if err == nil && defined {
		_, err = cw.blocks.Append(e.Encoder)
	}
	if err == nil && !defined || err != nil && errors.Is(err, chunkmgr.ErrNoRoom) {
		err = s.writeWithDefinitions(kind, hasSymbols, encode)
	}
	if cap(e.Encoder) > maxKeptScratch {
		e.Encoder = nil
	}
	if err != nil {
		return s.failed(err)
	}
	if kind != record.KindPause && kind != record.KindOverhead {
		s.records++
	}
	return nil
}

func (s *Session) writeWithDefinitions(kind record.Kind, hasSymbols bool, encode func(*record.EventEncoder) error) error {
	e := &s.writer.encoder
	_, err := s.writer.write(func(b *record.Batch) error {
		s.beginEvent(e, b.Dictionary, kind)
		if err := encode(e); err != nil {
			return err
		}
		if hasSymbols {
			b.AddSymbols()
		}
		b.AddEventDefinitions()
		b.Add(e.Encoder)
		return nil
	})
	return err
}

func (s *Session) beginEvent(e *record.EventEncoder, dict *record.Dictionary, kind record.Kind) {
	e.Dict, e.Clock, e.Base = dict, s.pool.Clock, s.header.Start
	e.Encoder = binary.AppendUvarint(append(e.Encoder[:0], byte(kind)), uint64(s.id))
}

// commitKnown commits an event that needs no definition, and was encoded in the encoder's space. If it
// needs a new chunk it is not done, and the caller goes on to writeEvent. chunkWriter.mu is held.
func (s *Session) commitKnown(entry []byte) (done bool, err error) {
	if s.closed {
		return true, model.ErrClosed
	}
	if e := &s.writer.encoder; cap(entry) > cap(e.Encoder) && cap(entry) <= maxKeptScratch {
		e.Encoder = entry
	}
	if _, err = s.writer.blocks.Append(entry); err == nil {
		s.records++
		return true, nil
	} else if errors.Is(err, chunkmgr.ErrNoRoom) {
		return false, nil
	}
	return true, s.failed(err)
}

// Mark is WriteMarker for an instant that is now. It is the commonest write, and has a shorter way.
func (s *Session) Mark(t *markers.Type, name string, attrs []markers.Attr) error {
	cw := s.writer
	cw.mu.Lock()
	defer cw.mu.Unlock()
	if refs, known := cw.dict.KnownInstant(t, name); known {
		entry := refs.Begin(cw.encoder.Encoder[:0], record.KindMarker, s.id, s.pool.Clock.Now()-s.header.Start)
		if done, err := s.commitKnown(t.AppendPayload(entry, attrs)); done {
			return err
		}
	}
	return s.writeInstant(t, name, attrs)
}

func (s *Session) writeInstant(t *markers.Type, name string, attrs []markers.Attr) error {
	return s.writeEvent(record.KindMarker, false, func(e *record.EventEncoder) error { return e.Marker(&model.Marker{Type: t, Name: name, Attrs: attrs}) })
}

// WriteMarker commits a marker of any phase.
func (s *Session) WriteMarker(m *model.Marker) error {
	if m.Stack != nil {
		s.writer.symbolsMu.Lock()
		defer s.writer.symbolsMu.Unlock()
	}
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	err := s.writeEvent(record.KindMarker, m.Stack != nil, func(e *record.EventEncoder) error { return e.Marker(m) })
	if m.Phase == markers.End || m.Phase == markers.Start && err == nil { // an interval has ended even if that is not on record
		s.open.note(m, s.pool.Clock.Now)
	}
	return err
}

// WriteCounter does the work of [store.Session.WriteCounter].
func (s *Session) WriteCounter(v model.CounterValue) error {
	level, err := record.LevelOf(s.pool.Clock, &v)
	if err != nil {
		return err
	}
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	err = s.writeEvent(record.KindCounterValue, false, func(e *record.EventEncoder) error {
		e.CounterValue(v.Counter, level, 0)
		return nil
	})
	if err == nil {
		s.rememberLevel(v.Counter, level)
	}
	return err
}

// rememberLevel keeps a recording's last level even if its clock has stepped back.
func (s *Session) rememberLevel(c *model.Counter, level record.Level) {
	if before, known := s.levels[*c]; (!s.header.Imported || level.Time >= before.Time) && (known || len(s.levels) < maxCarriedCounters) {
		s.levels[*c] = level
	}
}

// Pause does the work of [store.Session.Pause].
func (s *Session) Pause(reason string) error { return s.setPaused(reason, true) }

// Resume does the work of [store.Session.Resume].
func (s *Session) Resume(reason string) error { return s.setPaused(reason, false) }

func (s *Session) setPaused(reason string, paused bool) error {
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	start, wasPaused := s.pauses[reason]
	if paused == wasPaused {
		return nil
	}
	now, flags := s.pool.Clock.Now(), byte(record.PauseHasEnd)
	if paused {
		start, flags = now, 0
	}
	err := s.writeEvent(record.KindPause, false, func(e *record.EventEncoder) error {
		e.Pause(reason, start, now, flags)
		return nil
	})
	if err == nil {
		s.rememberPause(reason, start, paused)
	}
	return err
}

func (s *Session) rememberPause(reason string, start int64, open bool) {
	if open {
		s.pauses[reason] = start
	} else if s.pauses[reason] == start {
		delete(s.pauses, reason)
	}
}

// WriteOverhead does the work of [store.Session.WriteOverhead].
func (s *Session) WriteOverhead(o model.Overhead) error {
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	return s.writeEvent(record.KindOverhead, false, func(e *record.EventEncoder) error { return e.Overhead(&o) })
}

// carryOver repeats the counter levels, open pauses and open intervals in a new chunk. chunkWriter.mu is held.
func (s *Session) carryOver(b *record.Batch) {
	add := func(kind record.Kind, encode func(*record.EventEncoder)) {
		var e record.EventEncoder
		s.beginEvent(&e, b.Dictionary, kind)
		encode(&e)
		b.AddEventDefinitions()
		b.Add(e.Encoder)
	}
	for c, level := range s.levels {
		add(record.KindCounterValue, func(e *record.EventEncoder) { e.CounterValue(&c, level, record.EventCarried) })
	}
	for _, reason := range slices.Sorted(maps.Keys(s.pauses)) {
		add(record.KindPause, func(e *record.EventEncoder) { e.Pause(reason, s.pauses[reason], 0, record.EventCarried) })
	}
	for i := range min(len(s.open.starts), maxCarriedIntervals) {
		add(record.KindOpenInterval, func(e *record.EventEncoder) { s.open.encode(e, i) })
	}
}

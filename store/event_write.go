package store

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/markers"
)

// Bounds on what a session remembers.
const (
	maxCarriedCounters = 4096
	maxKeptScratch     = 64 << 10
)

// writeEvent commits the one event that encode appends. lane.mu is held, and so is
// lane.symbolsMu if the event has symbols.
func (s *Session) writeEvent(kind recordKind, hasSymbols bool, encode func(*eventEncoder) error) error {
	if s.closed {
		return ErrClosed
	}
	l := s.lane
	e := &l.encoder
	s.beginEvent(e, l.dict, kind)
	err := encode(e)
	// Nearly always, the chunk defines all that the event refers to, and has room.
	defined := !l.dict.hasPending(hasSymbols)
	if err == nil && defined {
		_, err = l.writer.Append(e.Encoder)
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
	if kind != kindPause && kind != kindOverhead {
		s.records++
	}
	return nil
}

func (s *Session) writeWithDefinitions(kind recordKind, hasSymbols bool, encode func(*eventEncoder) error) error {
	e := &s.lane.encoder
	_, err := s.lane.write(func(d *draft) error {
		s.beginEvent(e, d.dictionary, kind)
		if err := encode(e); err != nil {
			return err
		}
		if hasSymbols {
			d.addSymbols()
		}
		d.addEventDefinitions()
		d.add(e.Encoder)
		return nil
	})
	return err
}

func (s *Session) beginEvent(e *eventEncoder, d *dictionary, kind recordKind) {
	e.dict, e.clock, e.base = d, &s.st.clock, s.header.start
	e.Encoder = binary.AppendUvarint(append(e.Encoder[:0], byte(kind)), uint64(s.id))
}

// Mark commits an instant marker, now. It allocates nothing once its chunk knows the type and
// the name, and neither do the other ways to write one event.
func (s *Session) Mark(t *markers.Type, name string, attrs ...markers.Attr) error {
	return s.writeMarker(&Marker{Type: t, Name: name, Attrs: attrs})
}

// WriteMarker commits a marker of any phase.
func (s *Session) WriteMarker(m Marker) error { return s.writeMarker(&m) }

func (s *Session) writeMarker(m *Marker) error {
	if m.Stack != nil {
		s.lane.symbolsMu.Lock()
		defer s.lane.symbolsMu.Unlock()
	}
	s.lane.mu.Lock()
	defer s.lane.mu.Unlock()
	return s.writeEvent(kindMarker, m.Stack != nil, func(e *eventEncoder) error { return e.marker(m) })
}

// A Span is an interval that has begun.
type Span struct {
	session *Session
	typ     *markers.Type
	name    string
	start   time.Time
	err     error
}

// Begin commits the start of an interval, so that it is on record even if it never ends:
//
//	defer session.Begin(query, "select", markers.String("table", table)).End()
func (s *Session) Begin(t *markers.Type, name string, attrs ...markers.Attr) Span {
	start := time.Unix(0, s.st.clock.now())
	return Span{s, t, name, start, s.WriteMarker(Marker{Type: t, Name: name, Phase: markers.Start, Start: start, Attrs: attrs})}
}

// Err returns why the start could not be committed, or nil.
func (sp Span) Err() error { return sp.err }

// End commits the end of the interval, and returns the errors of both halves. The zero Span
// does nothing.
func (sp Span) End(attrs ...markers.Attr) error {
	if sp.session == nil {
		return nil
	}
	err := sp.session.WriteMarker(Marker{Type: sp.typ, Name: sp.name, Phase: markers.End, Start: sp.start, Attrs: attrs})
	return errors.Join(sp.err, err)
}

// WriteCounter commits a counter's level. Each new chunk repeats the latest levels, so that
// eviction does not lose those of a counter that seldom changes.
func (s *Session) WriteCounter(v CounterValue) error {
	l, err := s.st.clock.level(&v)
	if err != nil {
		return err
	}
	s.lane.mu.Lock()
	defer s.lane.mu.Unlock()
	err = s.writeEvent(kindCounterValue, false, func(e *eventEncoder) error {
		e.counterValue(v.Counter, l, 0)
		return nil
	})
	if err == nil {
		s.rememberLevel(v.Counter, l)
	}
	return err
}

func (s *Session) rememberLevel(c *Counter, l level) {
	if before, known := s.levels[*c]; l.time >= before.time && (known || len(s.levels) < maxCarriedCounters) {
		s.levels[*c] = l
	}
}

// Pause notes that recording stops for a reason, until Resume is called with the same one. It
// blocks no write. Pausing twice does nothing.
func (s *Session) Pause(reason string) error { return s.setPaused(reason, true) }

// Resume ends the pause that has the reason, if there is one.
func (s *Session) Resume(reason string) error { return s.setPaused(reason, false) }

func (s *Session) setPaused(reason string, paused bool) error {
	s.lane.mu.Lock()
	defer s.lane.mu.Unlock()
	start, wasPaused := s.pauses[reason]
	if paused == wasPaused {
		return nil
	}
	now, flags := s.st.clock.now(), byte(pauseHasEnd)
	if paused {
		start, flags = now, 0
	}
	err := s.writeEvent(kindPause, false, func(e *eventEncoder) error {
		e.pause(reason, start, now, flags)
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

// WriteOverhead commits what a round of recording cost.
func (s *Session) WriteOverhead(o Overhead) error {
	s.lane.mu.Lock()
	defer s.lane.mu.Unlock()
	return s.writeEvent(kindOverhead, false, func(e *eventEncoder) error { return e.overhead(&o) })
}

// carryOver repeats the counter levels and open pauses in a new chunk. lane.mu is held.
func (s *Session) carryOver(d *draft) {
	add := func(kind recordKind, encode func(*eventEncoder)) {
		var e eventEncoder
		s.beginEvent(&e, d.dictionary, kind)
		encode(&e)
		d.addEventDefinitions()
		d.add(e.Encoder)
	}
	for c, l := range s.levels {
		add(kindCounterValue, func(e *eventEncoder) { e.counterValue(&c, l, eventCarried) })
	}
	for _, reason := range slices.Sorted(maps.Keys(s.pauses)) {
		add(kindPause, func(e *eventEncoder) { e.pause(reason, s.pauses[reason], 0, eventCarried) })
	}
}

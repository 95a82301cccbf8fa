package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
)

// packBytes is how much is compressed at once. A query skips or unpacks that much as a whole.
const packBytes = 256 << 10

// WriteTimeline commits the events, all or none, compressed, and in order of time within
// each sort. It is for imports: other writes to the session wait while it runs.
func (s *Session) WriteTimeline(t *Timeline) error {
	l := s.lane
	l.symbolsMu.Lock()
	defer l.symbolsMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if t.Len() == 0 {
		return nil
	}
	// Checked first, so that a bad timeline leaves none of its definitions pending.
	if err := t.Check(); err != nil {
		return err
	}
	_, err := l.write(func(d *draft) error { return s.packTimeline(d, t) })
	if err != nil {
		return s.failed(err)
	}
	s.records += uint64(len(t.Samples) + len(t.Markers) + len(t.Counters))
	for _, v := range t.Counters {
		l, _ := s.st.clock.level(&v) // it was checked
		s.rememberLevel(v.Counter, l)
	}
	for _, p := range t.Pauses {
		s.rememberPause(p.Reason, p.Start.UnixNano(), p.End.IsZero())
	}
	return nil
}

// A packer gathers events into compressed entries.
type packer struct {
	session *Session
	event   eventEncoder
	body    wire.Encoder
	entries [][]byte
	err     error
}

func (s *Session) packTimeline(d *draft, t *Timeline) error {
	p := &packer{session: s, event: eventEncoder{dict: d.dictionary, clock: &s.st.clock, base: s.header.start, packed: true}}
	e := &p.event
	pack(p, kindSample, t.Samples, func(s *TimedSample) time.Time { return s.Time }, e.sample)
	pack(p, kindMarker, t.Markers, (*Marker).Time, e.marker)
	pack(p, kindCounterValue, t.Counters, func(v *CounterValue) time.Time { return v.Time }, func(v *CounterValue) error {
		l, err := e.clock.level(v)
		e.counterValue(v.Counter, l, 0)
		return err
	})
	pack(p, kindPause, t.Pauses, func(p *Pause) time.Time { return p.Start }, func(p *Pause) error {
		if p.End.IsZero() {
			e.pause(p.Reason, p.Start.UnixNano(), 0, 0)
		} else {
			e.pause(p.Reason, p.Start.UnixNano(), p.End.UnixNano(), pauseHasEnd)
		}
		return nil
	})
	pack(p, kindOverhead, t.Overheads, func(o *Overhead) time.Time { return o.Time }, e.overhead)
	if p.flush(); p.err != nil {
		return p.err
	}
	d.addSymbols()
	d.addEventDefinitions()
	if len(p.entries) > 1 {
		group, size := wire.Encoder{byte(kindGroup)}, 0
		for _, entry := range p.entries {
			size += mmapring.BlockSize(len(entry))
		}
		group.Count(size)
		d.add(group)
	}
	d.entries = append(d.entries, p.entries...)
	return nil
}

// pack adds events in order of time, which lets a query skip most of them.
func pack[T any](p *packer, kind recordKind, events []T, when func(*T) time.Time, encode func(*T) error) {
	order := make([]*T, len(events))
	for i := range events {
		order[i] = &events[i]
	}
	slices.SortStableFunc(order, func(a, b *T) int { return when(a).Compare(when(b)) })
	for _, event := range order {
		p.event.Encoder = p.event.Encoder[:0]
		p.err = cmp.Or(p.err, encode(event))
		p.body.Byte(byte(kind))
		if p.body.Bytes(p.event.Encoder); len(p.body) >= packBytes {
			p.flush()
		}
	}
}

func (p *packer) flush() {
	if len(p.body) > 0 {
		e := newEntry(kindEvents, p.session.id)
		e.Pack(p.body)
		p.entries, p.body, p.event.base = append(p.entries, e), p.body[:0], p.session.header.start
	}
}

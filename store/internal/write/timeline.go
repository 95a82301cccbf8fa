package write

import (
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// packBytes is how much is compressed at once. A query skips or unpacks that much as a whole.
const packBytes = 256 << 10

// WriteTimeline does the work of [store.Session.WriteTimeline].
func (s *Session) WriteTimeline(t *model.Timeline) error {
	cw := s.writer
	cw.symbolsMu.Lock()
	defer cw.symbolsMu.Unlock()
	cw.mu.Lock()
	defer cw.mu.Unlock()
	if s.closed {
		return model.ErrClosed
	}
	if t.Len() == 0 {
		return nil
	}
	// Checked first, so that a bad timeline leaves none of its definitions pending.
	if err := t.Check(); err != nil {
		return err
	}
	_, err := cw.write(func(b *record.Batch) error { return s.packTimeline(b, t) })
	if err != nil {
		return s.failed(err)
	}
	s.records += uint64(len(t.Samples) + len(t.Markers) + len(t.Counters))
	for _, v := range t.Counters {
		level, _ := record.LevelOf(s.pool.Clock, &v) // it was checked
		s.rememberLevel(v.Counter, level)
	}
	s.open.noteTimeline(t, s.pool.Clock.Now)
	for _, p := range t.Pauses {
		s.rememberPause(p.Reason, p.Start.UnixNano(), p.End.IsZero())
	}
	return nil
}

// A packer gathers events into compressed entries.
type packer struct {
	session *Session
	event   record.EventEncoder
	body    wire.Encoder
	entries [][]byte
	err     error
}

func (s *Session) packTimeline(b *record.Batch, t *model.Timeline) error {
	p := &packer{session: s, event: record.EventEncoder{Dict: b.Dictionary, Clock: s.pool.Clock, Base: s.header.Start, Packed: true}}
	e := &p.event
	pack(p, record.KindSample, t.Samples, func(s *model.TimedSample) time.Time { return s.Time }, e.Sample)
	pack(p, record.KindMarker, t.Markers, (*model.Marker).Time, e.Marker)
	pack(p, record.KindCounterValue, t.Counters, func(v *model.CounterValue) time.Time { return v.Time }, func(v *model.CounterValue) error {
		level, err := record.LevelOf(e.Clock, v)
		e.CounterValue(v.Counter, level, 0)
		return err
	})
	pack(p, record.KindPause, t.Pauses, func(p *model.Pause) time.Time { return p.Start }, func(p *model.Pause) error {
		if p.End.IsZero() {
			e.Pause(p.Reason, p.Start.UnixNano(), 0, 0)
		} else {
			e.Pause(p.Reason, p.Start.UnixNano(), p.End.UnixNano(), record.PauseHasEnd)
		}
		return nil
	})
	pack(p, record.KindOverhead, t.Overheads, func(o *model.Overhead) time.Time { return o.Time }, e.Overhead)
	if p.flush(); p.err != nil {
		return p.err
	}
	for i := range t.Traces {
		p.entries = append(p.entries, record.TraceEntry(s.id, &t.Traces[i]))
	}
	b.AddSymbols()
	b.AddEventDefinitions()
	if len(p.entries) > 1 {
		group, size := wire.Encoder{byte(record.KindGroup)}, 0
		for _, entry := range p.entries {
			size += mmapring.BlockSize(len(entry))
		}
		group.Count(size)
		b.Add(group)
	}
	b.Entries = append(b.Entries, p.entries...)
	return nil
}

// pack adds events in order of time, which lets a query skip most of them.
func pack[T any](p *packer, kind record.Kind, events []T, when func(*T) time.Time, encode func(*T) error) {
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
		e := record.NewEntry(record.KindEvents, p.session.id)
		e.Pack(p.body)
		p.entries, p.body, p.event.Base = append(p.entries, e), p.body[:0], p.session.header.Start
	}
}

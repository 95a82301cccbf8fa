package record

import (
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/model"
)

// An Event is a decoded event whose references are still IDs. Its kind says which fields
// are set. Its slices are valid until the next event is decoded.
type Event struct {
	Kind    Kind
	Session model.SessionID
	Index   model.BlockIndex
	Time    int64
	Carried bool

	Other    int64 // a marker's second time, or a pause's end
	HasOther bool
	Thread   LocalID
	Key      tally.Key

	Series index.SeriesID
	Values []int64

	Phase   markers.Phase
	Tag     index.MarkerTag
	Name    LocalID
	Payload []byte

	Counter  LocalID
	Level    Level
	Reason   string
	Overhead model.Overhead
}

// Times returns the time that the event covers.
func (e *Event) Times() index.Range {
	if e.HasOther {
		return index.Range{Min: min(e.Time, e.Other), Max: max(e.Time, e.Other)}
	}
	return index.Range{Min: e.Time, Max: e.Time}
}

// Length returns the time between the event's two times, or 0 if it has one.
func (e *Event) Length() int64 {
	times := e.Times()
	return times.Max - times.Min
}

// Origin returns where the event is stored.
func (e *Event) Origin() model.Origin { return model.Origin{Session: e.Session, Index: e.Index} }

// Events decodes into e, and visits, the one event or the many that follow the session's ID
// in r. part is what the chunk holds of that session, and has its start.
func (r *Record) Events(part *index.Session, definedSeries int, e *Event, visit func(*Event)) {
	if part == nil || len(part.Header) == 0 {
		r.Fail("its session's header is lost")
		return
	}
	base := sessionStart(part.Header)
	if r.Kind != KindEvents {
		if r.event(e, model.SessionID(part.ID), base, definedSeries); r.Err() == nil {
			visit(e)
		}
		return
	}
	for r.Unpack(); r.Len() > 0; {
		inner := Record{Index: r.Index, Kind: Kind(r.Byte()), Decoder: wire.NewDecoder(r.Bytes())}
		inner.event(e, model.SessionID(part.ID), base, definedSeries)
		if base = e.Time; inner.Err() != nil {
			r.Fail("one of its events: " + inner.Err().Error())
		} else if inner.Kind.IsEvent() {
			visit(e)
		}
	}
}

func (r *Record) event(e *Event, session model.SessionID, base int64, definedSeries int) {
	e.Kind, e.Session, e.Index, e.Time = r.Kind, session, r.Index, base+r.Varint()
	e.Carried, e.HasOther, e.Thread, e.Key = false, false, 0, tally.Key{}
	switch r.Kind {
	case KindSample:
		e.Series, e.Thread = r.SeriesID(definedSeries), r.LocalID()
		e.Key = tally.Key{Stack: symbols.StackID(r.Uvarint32()), Labels: symbols.LabelsID(r.Uvarint32())}
		for e.Values = e.Values[:0]; r.Len() > 0; {
			e.Values = append(e.Values, r.Varint())
		}
	case KindMarker, KindOpenInterval:
		flags := r.Byte()
		e.Carried = r.Kind == KindOpenInterval
		e.Phase, e.Tag, e.Name, e.Thread = markers.Phase(flags&markerPhaseMask), index.MarkerTag(r.Uvarint32()), r.LocalID(), r.LocalID()
		if e.HasOther = flags&markerHasOther != 0; e.HasOther {
			e.Other = e.Time + r.Varint()
		}
		if flags&markerHasStack != 0 {
			e.Key.Stack = symbols.StackID(r.Uvarint32())
		}
		e.Payload = r.Rest()
	case KindCounterValue:
		flags := r.Byte()
		e.Carried, e.Counter, e.Level.Time = flags&EventCarried != 0, r.LocalID(), e.Time
		if flags&valueIsFloat != 0 {
			e.Level.Value = r.Float64()
		} else {
			e.Level.Value = float64(r.Varint())
		}
		e.Level.Changes = r.Varint()
	case KindPause:
		flags := r.Byte()
		if e.Carried, e.HasOther = flags&EventCarried != 0, flags&PauseHasEnd != 0; e.HasOther {
			e.Other = e.Time + r.Varint()
		}
		e.Reason = r.Text()
	case KindOverhead:
		duration := func() time.Duration { return time.Duration(r.Varint()) }
		e.Overhead = model.Overhead{
			PID: r.Varint(), Interval: duration(),
			Locking: duration(), Cleaning: duration(), Counters: duration(), Threads: duration(),
		}
	}
}

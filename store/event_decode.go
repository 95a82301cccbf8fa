package store

import (
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
)

// An event is a decoded event whose references are still IDs. Its kind says which fields
// are set. Its slices are valid until the next event is decoded.
type event struct {
	kind    recordKind
	session SessionID
	index   BlockIndex
	time    int64
	carried bool

	other    int64 // a marker's second time, or a pause's end
	hasOther bool
	thread   localID
	key      tally.Key

	series index.SeriesID
	values []int64

	phase   markers.Phase
	tag     index.MarkerTag
	name    localID
	payload []byte

	counter  localID
	level    level
	reason   string
	overhead Overhead
}

func (e *event) times() index.Range {
	if e.hasOther {
		return index.Range{Min: min(e.time, e.other), Max: max(e.time, e.other)}
	}
	return index.Range{Min: e.time, Max: e.time}
}

func (e *event) origin() Origin { return Origin{Session: e.session, Index: e.index} }

// events decodes into e, and visits, the one event or the many that follow the session's ID
// in r. part is what the chunk holds of that session, and has its start.
func (r *record) events(part *index.Session, definedSeries int, e *event, visit func(*event)) {
	if part == nil || len(part.Header) == 0 {
		r.Fail("its session's header is lost")
		return
	}
	base := sessionStart(part.Header)
	if r.kind != kindEvents {
		if r.event(e, SessionID(part.ID), base, definedSeries); r.Err() == nil {
			visit(e)
		}
		return
	}
	for r.Unpack(); r.Len() > 0; {
		inner := record{index: r.index, kind: recordKind(r.Byte()), Decoder: wire.NewDecoder(r.Bytes())}
		inner.event(e, SessionID(part.ID), base, definedSeries)
		if base = e.time; inner.Err() != nil {
			r.Fail("one of its events: " + inner.Err().Error())
		} else if inner.kind.isEvent() {
			visit(e)
		}
	}
}

func (r *record) event(e *event, session SessionID, base int64, definedSeries int) {
	e.kind, e.session, e.index, e.time = r.kind, session, r.index, base+r.Varint()
	e.carried, e.hasOther, e.thread, e.key = false, false, 0, tally.Key{}
	switch r.kind {
	case kindSample:
		e.series, e.thread = r.seriesID(definedSeries), r.localID()
		e.key = tally.Key{Stack: symbols.StackID(r.Uvarint32()), Labels: symbols.LabelsID(r.Uvarint32())}
		for e.values = e.values[:0]; r.Len() > 0; {
			e.values = append(e.values, r.Varint())
		}
	case kindMarker:
		flags := r.Byte()
		e.phase, e.tag, e.name, e.thread = markers.Phase(flags&markerPhaseMask), index.MarkerTag(r.Uvarint32()), r.localID(), r.localID()
		if e.hasOther = flags&markerHasOther != 0; e.hasOther {
			e.other = e.time + r.Varint()
		}
		if flags&markerHasStack != 0 {
			e.key.Stack = symbols.StackID(r.Uvarint32())
		}
		e.payload = r.Rest()
	case kindCounterValue:
		flags := r.Byte()
		e.carried, e.counter, e.level.time = flags&eventCarried != 0, r.localID(), e.time
		if flags&valueIsFloat != 0 {
			e.level.value = r.Float64()
		} else {
			e.level.value = float64(r.Varint())
		}
		e.level.changes = r.Varint()
	case kindPause:
		flags := r.Byte()
		if e.carried, e.hasOther = flags&eventCarried != 0, flags&pauseHasEnd != 0; e.hasOther {
			e.other = e.time + r.Varint()
		}
		e.reason = r.Text()
	case kindOverhead:
		duration := func() time.Duration { return time.Duration(r.Varint()) }
		e.overhead = Overhead{
			PID: r.Varint(), Interval: duration(),
			Locking: duration(), Cleaning: duration(), Counters: duration(), Threads: duration(),
		}
	}
}

package record

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/invalid"
	"github.com/profstore/profstore/store/model"
)

// Flags of a marker, above its phase. The numbers are frozen.
const (
	markerPhaseMask = 3
	markerHasOther  = 4 // the end of an interval, or the start of an end
	markerHasStack  = 8
)

// Flags of a counter value and of a pause.
const (
	EventCarried = 1 // it repeats what an earlier chunk holds
	valueIsFloat = 2
	PauseHasEnd  = 2
)

// An EventEncoder appends the bodies of events, and defines what they refer to.
type EventEncoder struct {
	wire.Encoder
	Dict  *Dictionary
	Clock *clock.Clock

	Base   int64 // the time that the next is counted from
	Packed bool  // it is a checked Timeline, in which each time is the base of the next

	Refs Refs // of the latest sample or marker
}

// time returns the number that stands for t.
func (e *EventEncoder) time(t int64) uint64 {
	since := t - e.Base
	if e.Packed {
		e.Base = t
	}
	return wire.Zigzag(since)
}

// DefaultSampling is that of a sample that names none.
var DefaultSampling = &model.Sampling{Kind: model.CPU, Types: []model.ValueType{{Name: "samples", Unit: "count"}}}

// Sample checks a sample, and appends its body.
func (e *EventEncoder) Sample(s *model.TimedSample) error {
	sampling := DefaultSampling
	if s.Sampling != nil {
		sampling = s.Sampling
	}
	at, err := e.Clock.Stamp(s.Time)
	if err == nil {
		err = cmp.Or(sampling.Check(), invalid.TimedSample(len(s.Values), len(sampling.Types), len(s.Labels)))
	}
	if err != nil {
		return err
	}
	stack, err := e.Dict.stackID(s.Stack, e.Packed)
	if err != nil {
		return err
	}
	labels := e.Dict.interner.labels(s.Labels)
	e.Refs = Refs{uint32(e.Dict.samplingID(sampling, s.Labels, labels)), uint32(e.Dict.threadID(s.Thread)), uint32(stack), uint32(labels)}
	e.Encoder = AppendValues(e.Refs.append(e.Encoder, e.time(at)), s.Values, len(sampling.Types))
	return nil
}

// AppendValues appends those of a sample that has so many types. With none, each is 1.
func AppendValues(b []byte, values []int64, width int) []byte {
	for i := range width {
		if len(values) == 0 {
			b = append(b, byte(wire.Zigzag(1)))
		} else {
			b = binary.AppendVarint(b, values[i])
		}
	}
	return b
}

// Marker checks a marker, and appends its body.
func (e *EventEncoder) Marker(m *model.Marker) error {
	if err := invalid.Phase(m.Phase); err != nil {
		return err
	}
	flags, own, other := byte(m.Phase), &m.Start, &m.End
	if m.Phase == markers.End {
		own, other = other, own
	}
	at, err := e.Clock.Stamp(*own)
	var otherAt int64
	if err == nil && (m.Phase == markers.Interval || m.Phase == markers.End && !other.IsZero()) {
		flags |= markerHasOther
		otherAt, err = e.Clock.Stamp(*other)
	}
	if err != nil {
		return err
	}
	if m.Stack != nil {
		flags |= markerHasStack
	}
	e.Refs = Refs{uint32(flags), uint32(e.Dict.markerTag(m.Type)), uint32(e.Dict.markerNameID(m.Name, m.Category)), uint32(e.Dict.threadID(m.Thread))}
	e.Encoder = e.Refs.append(e.Encoder, e.time(at))
	if flags&markerHasOther != 0 {
		e.Varint(otherAt - at)
	}
	if m.Stack != nil {
		stack, err := e.Dict.stackID(m.Stack, e.Packed)
		if err != nil {
			return err
		}
		e.Uvarint(uint64(stack))
	}
	e.Encoder = m.Type.AppendPayload(e.Encoder, m.Attrs)
	return nil
}

// A Level is a counter's value at a moment.
type Level struct {
	Time    int64
	Value   float64
	Changes int64
}

// LevelOf checks v, and returns it as it is stored.
func LevelOf(c *clock.Clock, v *model.CounterValue) (Level, error) {
	at, err := c.Stamp(v.Time)
	name := ""
	if v.Counter != nil {
		name = v.Counter.Name
	}
	return Level{at, v.Value, v.Changes}, cmp.Or(invalid.Counter(name, v.Value), err)
}

// CounterValue appends the body of a counter's level.
func (e *EventEncoder) CounterValue(c *model.Counter, l Level, flags byte) {
	whole := math.Abs(l.Value) < 1<<62 && l.Value == math.Trunc(l.Value)
	if !whole {
		flags |= valueIsFloat
	}
	e.Uvarint(e.time(l.Time))
	e.Byte(flags)
	e.Uvarint(uint64(e.Dict.counterID(c)))
	if whole {
		e.Varint(int64(l.Value))
	} else {
		e.Float64(l.Value)
	}
	e.Varint(l.Changes)
}

// Pause appends a pause, whose end counts only with the flag pauseHasEnd.
func (e *EventEncoder) Pause(reason string, start, end int64, flags byte) {
	e.Uvarint(e.time(start))
	e.Byte(flags)
	if flags&PauseHasEnd != 0 {
		e.Varint(end - start)
	}
	e.Text(reason)
}

// Overhead appends the body of an overhead figure.
func (e *EventEncoder) Overhead(o *model.Overhead) error {
	at, err := e.Clock.Stamp(o.Time)
	e.Uvarint(e.time(at))
	e.Varint(o.PID)
	for _, d := range [...]time.Duration{o.Interval, o.Locking, o.Cleaning, o.Counters, o.Threads} {
		e.Varint(int64(d))
	}
	return err
}

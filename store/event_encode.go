package store

import (
	"math"
	"time"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
)

// Flags of a marker, above its phase. The numbers are frozen.
const (
	markerPhaseMask = 3
	markerHasOther  = 4 // the end of an interval, or the start of an end
	markerHasStack  = 8
)

// Flags of a counter value and of a pause.
const (
	eventCarried = 1 // it repeats what an earlier chunk holds
	valueIsFloat = 2
	pauseHasEnd  = 2
)

// An eventEncoder appends the bodies of events, and defines what they refer to.
type eventEncoder struct {
	wire.Encoder
	dict  *dictionary
	clock *clock

	base   int64 // the time that the next is counted from
	packed bool  // it is a checked Timeline, in which each time is the base of the next
}

// time returns the number that stands for t.
func (e *eventEncoder) time(t int64) uint64 {
	since := t - e.base
	if e.packed {
		e.base = t
	}
	return wire.Zigzag(since)
}

var defaultSampling = &Sampling{Kind: CPU, Types: []ValueType{{Name: "samples", Unit: "count"}}}

func (e *eventEncoder) sample(s *TimedSample) error {
	sampling := defaultSampling
	if s.Sampling != nil {
		sampling = s.Sampling
	}
	at, err := e.clock.stamp(s.Time)
	if err == nil {
		err = s.check(sampling)
	}
	if err != nil {
		return err
	}
	stack, err := e.dict.stackID(s.Stack, e.packed)
	if err != nil {
		return err
	}
	labels := e.dict.interner.labels(s.Labels)
	e.Uvarints(e.time(at), uint64(e.dict.samplingID(sampling, s.Labels, labels)), uint64(e.dict.threadID(s.Thread)), uint64(stack), uint64(labels))
	for i := range sampling.Types {
		if len(s.Values) == 0 {
			e.Varint(1)
		} else {
			e.Varint(s.Values[i])
		}
	}
	return nil
}

func (e *eventEncoder) marker(m *Marker) error {
	if err := checkPhase(m.Phase); err != nil {
		return err
	}
	flags, own, other := byte(m.Phase), &m.Start, &m.End
	if m.Phase == markers.End {
		own, other = other, own
	}
	at, err := e.clock.stamp(*own)
	var otherAt int64
	if err == nil && (m.Phase == markers.Interval || m.Phase == markers.End && !other.IsZero()) {
		flags |= markerHasOther
		otherAt, err = e.clock.stamp(*other)
	}
	if err != nil {
		return err
	}
	if m.Stack != nil {
		flags |= markerHasStack
	}
	e.Uvarints(e.time(at), uint64(flags), uint64(e.dict.markerTag(m.Type)), uint64(e.dict.markerNameID(m.Name, m.Category)), uint64(e.dict.threadID(m.Thread)))
	if flags&markerHasOther != 0 {
		e.Varint(otherAt - at)
	}
	if m.Stack != nil {
		stack, err := e.dict.stackID(m.Stack, e.packed)
		if err != nil {
			return err
		}
		e.Uvarint(uint64(stack))
	}
	e.Encoder = m.Type.AppendPayload(e.Encoder, m.Attrs)
	return nil
}

// A level is a counter's value at a moment.
type level struct {
	time    int64
	value   float64
	changes int64
}

func (c *clock) level(v *CounterValue) (level, error) {
	at, err := c.stamp(v.Time)
	switch {
	case v.Counter == nil || v.Counter.Name == "":
		err = invalid("counter: it has no name")
	case math.IsNaN(v.Value) || math.IsInf(v.Value, 0):
		err = invalid("counter value: it is not a finite number")
	}
	return level{at, v.Value, v.Changes}, err
}

func (e *eventEncoder) counterValue(c *Counter, l level, flags byte) {
	whole := math.Abs(l.value) < 1<<62 && l.value == math.Trunc(l.value)
	if !whole {
		flags |= valueIsFloat
	}
	e.Uvarint(e.time(l.time))
	e.Byte(flags)
	e.Uvarint(uint64(e.dict.counterID(c)))
	if whole {
		e.Varint(int64(l.value))
	} else {
		e.Float64(l.value)
	}
	e.Varint(l.changes)
}

// pause appends a pause, whose end counts only with the flag pauseHasEnd.
func (e *eventEncoder) pause(reason string, start, end int64, flags byte) {
	e.Uvarint(e.time(start))
	e.Byte(flags)
	if flags&pauseHasEnd != 0 {
		e.Varint(end - start)
	}
	e.Text(reason)
}

func (e *eventEncoder) overhead(o *Overhead) error {
	at, err := e.clock.stamp(o.Time)
	e.Uvarint(e.time(at))
	e.Varint(o.PID)
	for _, d := range [...]time.Duration{o.Interval, o.Locking, o.Cleaning, o.Counters, o.Threads} {
		e.Varint(int64(d))
	}
	return err
}

package model

import (
	"strconv"
	"time"

	"github.com/profstore/profstore/markers"
)

// A Timeline is events that are written together. When an event is written, a time that it
// needs and that is zero means now.
type Timeline struct {
	Samples   []TimedSample
	Markers   []Marker
	Counters  []CounterValue
	Pauses    []Pause
	Overheads []Overhead
	Traces    []Trace
}

// Len returns the number of events.
func (t *Timeline) Len() int {
	return len(t.Samples) + len(t.Markers) + len(t.Counters) + len(t.Pauses) + len(t.Overheads) + len(t.Traces)
}

// An Origin says where a record that was read is stored. Writing ignores it. The events of
// a Timeline share their indices.
type Origin struct {
	Session SessionID
	Index   BlockIndex
}

// A Thread is where samples and markers happen: a thread, a goroutine or any other track.
// Threads with equal fields are the same.
type Thread struct {
	Name string
	ID   int64
	Main bool // it is its process's main thread

	PID         int64
	ProcessName string
	ProcessType string // as Firefox has it, such as "default" or "tab"
}

// String returns the thread's name, or else its ID.
func (t *Thread) String() string {
	switch {
	case t == nil:
		return ""
	case t.Name != "":
		return t.Name
	}
	return strconv.FormatInt(t.ID, 10)
}

// A Sampling says what timestamped samples measure. It must not be changed once written.
type Sampling struct {
	Kind        Kind
	Types       []ValueType   // each is a Rate
	DefaultType string        // the name of the type to show; the last one if empty
	Interval    time.Duration // between samples, if it is known
}

// DefaultIndex returns the position in Types of the type to show.
func (s *Sampling) DefaultIndex() int { return defaultIndex(s.Types, s.DefaultType) }

// A TimedSample is one look at a thread's stack. The store keeps an address as an offset
// into its mapping, so a Mapping that is read back starts at 0.
type TimedSample struct {
	Origin
	Sampling *Sampling // nil means kind "cpu", with the one type "samples/count"
	Time     time.Time
	Thread   *Thread // may be nil
	Stack    *Stack
	Values   []int64 // one for each type; none means that each is 1
	Labels   []Label
}

// A Marker is a named event, or half of one.
type Marker struct {
	Origin
	Type     *markers.Type // nil for no payload
	Name     string
	Category string
	Phase    markers.Phase

	// An Instant and a Start have a Start, an Interval has both, and an End has an End. An End
	// may also have the Start of its other half, which then pairs them exactly.
	Start, End time.Time

	Thread *Thread // may be nil
	Stack  *Stack  // may be nil
	Attrs  []markers.Attr
}

// Time returns when the marker was, or when it began if that is its own time.
func (m *Marker) Time() time.Time {
	if m.Phase == markers.End {
		return m.End
	}
	return m.Start
}

// A Counter is a quantity that changes over time. Counters with equal fields are the same.
type Counter struct {
	Name, Category, Description string
	Unit                        string // such as "bytes" or "count"
	PID                         int64  // of its process, if the session has several
}

// A CounterValue is a counter's level at a moment.
type CounterValue struct {
	Origin
	Counter *Counter
	Time    time.Time
	Value   float64 // the level, and not the change
	Changes int64   // how often it changed since the last value, if that is known
}

// A Pause is a time during which something was not being recorded.
type Pause struct {
	Origin
	Reason string
	Start  time.Time
	End    time.Time // zero if it never ended
}

// An Overhead is what one round of recording cost, by step.
type Overhead struct {
	Origin
	Time     time.Time
	PID      int64         // of its process, if the session has several
	Interval time.Duration // since the round before it

	Locking, Cleaning, Counters, Threads time.Duration
}

// Total returns the cost of the whole round.
func (o *Overhead) Total() time.Duration { return o.Locking + o.Cleaning + o.Counters + o.Threads }

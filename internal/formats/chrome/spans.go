package chrome

import (
	"math"
	"time"

	"github.com/profstore/profstore/internal/formats/v8"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// addMarker returns the marker's position.
func (t *trace) addMarker(e *event, m store.Marker) int {
	m.Name, m.Category, m.Thread, m.Attrs = e.name, e.category, e.thread, t.appendArgs(nil, e.args)
	t.Timeline.Markers = append(t.Timeline.Markers, m)
	return len(t.Timeline.Markers) - 1
}

func (t *trace) addInstant(e *event, when time.Time) {
	if e.wholeProfile() == nil {
		t.addMarker(e, store.Marker{Phase: markers.Instant, Start: when})
	}
}

// addComplete adds a span that has its duration, unless it was still running when tracing stopped.
func (t *trace) addComplete(e *event, when time.Time) (err error) {
	m := store.Marker{Phase: markers.Start, Start: when}
	if e.dur >= 0 {
		m.Phase = markers.Interval
		m.End, err = v8.NewClock(0, when).Time(e.dur) // added to a date, it would lose its fraction
	}
	t.addMarker(e, m)
	return err
}

// A spanKey is where spans nest: a thread, or an ID for those that are asynchronous. A named key
// has only the spans of one name.
type spanKey struct {
	thread              *store.Thread
	pid                 int64
	category, scope, id string

	named bool
	name  string
}

// anyProcess is the pid of the keys whose IDs hold across processes.
const anyProcess = math.MinInt64

// spanKeys returns the keys of the spans that an event of this name may belong to. A plain ID holds
// across processes, but is often an address that they share, so its own process comes first.
func (e *event) spanKeys(name string) (named, elsewhere, track spanKey) {
	switch track = (spanKey{pid: e.thread.PID, category: e.category, scope: e.scope, id: e.id}); {
	case e.phase == 'B' || e.phase == 'E':
		track = spanKey{thread: e.thread}
	case e.global:
		track.pid = anyProcess
	}
	named = track
	named.named, named.name = true, name
	if elsewhere = named; track.thread == nil && !e.local {
		elsewhere.pid = anyProcess
	}
	return named, elsewhere, track
}

func (t *trace) begin(e *event, when time.Time) {
	i := t.addMarker(e, store.Marker{Phase: markers.Start, Start: when})
	named, elsewhere, track := e.spanKeys(e.name)
	t.open[track], t.open[named] = append(t.open[track], i), append(t.open[named], i)
	if elsewhere != named {
		t.open[elsewhere] = append(t.open[elsewhere], i)
	}
}

// end makes an interval of the innermost open span of the event's name. Failing that, an end on a
// thread or with no name closes the innermost of any name.
func (t *trace) end(e *event, when time.Time) {
	named, elsewhere, track := e.spanKeys(e.name)
	m := t.innermost(named)
	if m == nil && (e.phase == 'E' || e.name == "") {
		m = t.innermost(track)
	} else if m == nil {
		m = t.innermost(elsewhere)
	}
	if m == nil { // it began before tracing did
		t.addMarker(e, store.Marker{Phase: markers.End, End: when})
		return
	}
	m.Phase, m.End, m.Attrs = markers.Interval, when, t.appendArgs(m.Attrs, e.args)
	// Forgetting it now keeps the table as small as what is open.
	named, elsewhere, track = e.spanKeys(m.Name)
	t.innermost(track)
	if t.innermost(named); elsewhere != named {
		t.innermost(elsewhere)
	}
}

// innermost returns the last span of a key that is still open, and forgets those after it.
func (t *trace) innermost(key spanKey) *store.Marker {
	for open := t.open[key]; len(open) > 0; open = open[:len(open)-1] {
		if m := &t.Timeline.Markers[open[len(open)-1]]; m.Phase == markers.Start {
			t.open[key] = open
			return m
		}
	}
	delete(t.open, key)
	return nil
}

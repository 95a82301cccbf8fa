// Package chrome reads the trace event format, which Chrome, Node and many other tracers write.
// Spans and instants become markers, counter events counters, and CPU profiles samples.
package chrome

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/internal/formats/v8"
	"github.com/profstore/profstore/store"
)

// Recognise reports whether data is a trace, or the beginning of one.
func Recognise(data []byte) bool {
	list := rawjson.First(data)
	if list == nil {
		return rawjson.Seek(data, "traceEvents") != nil
	}
	first, rest := rawjson.Next(list) // some tracers begin with {}, to put a comma before each event
	return rawjson.HasKey(first, "ph") || rawjson.HasKey(rest, "ph")
}

// Parse reads a trace, which is a list of events or an object that has one.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	t := &trace{
		texts: rawjson.Texts{}, leftOut: map[string]int{},
		threads: map[threadKey]*store.Thread{}, processNames: map[string]string{}, oddIDs: map[string]int64{},
		open: map[spanKey][]int{}, keys: map[string]string{},
		counters: map[store.Counter]*store.Counter{}, chunked: map[profileKey]*profile{},
	}
	if err := t.read(data, from.Time); err != nil {
		return formats.Content{}, err
	}
	return t.Content, nil
}

type trace struct {
	formats.Content
	events  []*event
	clock   v8.Clock
	texts   rawjson.Texts
	leftOut map[string]int // events, by what they are

	threads      map[threadKey]*store.Thread
	processNames map[string]string
	oddIDs       map[string]int64

	open     map[spanKey][]int // positions of markers, innermost last
	keys     map[string]string // of arguments, unescaped
	args     int
	counters map[store.Counter]*store.Counter

	v8       v8.Reader
	profiles []*profile
	chunked  map[profileKey]*profile
}

func (t *trace) read(data []byte, began time.Time) error {
	frame, err := t.readEvents(data)
	if err != nil {
		return err
	}
	slices.SortFunc(t.events, func(a, b *event) int {
		return cmp.Or(cmp.Compare(a.ts, b.ts), cmp.Compare(a.fraction, b.fraction), cmp.Compare(a.offset, b.offset))
	})
	t.dropUntimed()
	if date, err := time.Parse(time.RFC3339, rawjson.Text(rawjson.Member(rawjson.Seek(frame, "metadata"), "startTime"))); err == nil {
		began = date // by Chrome's developer tools
	}
	first, err := t.readProfiles()
	if err != nil {
		return err
	}
	loose, err := t.readLooseSamples(frame)
	if err != nil {
		return err
	}
	first = t.start(first, loose)
	// PyTorch's profiler counts from a date that it states.
	if base := baseTime(frame); base > 0 && math.Abs(first) < 1e15 {
		first = math.Floor(first)
		began = time.Unix(0, base).Add(time.Duration(first) * time.Microsecond)
	}
	t.clock = v8.NewClock(first, began)
	t.Timeline.Markers = make([]store.Marker, 0, len(t.events))
	for _, e := range t.events {
		if err := t.add(e); err != nil {
			return e.blame(err)
		}
	}
	if err := cmp.Or(t.addProfiles(), t.addLooseSamples(frame, loose), t.declareTypes()); err != nil {
		return err
	}
	t.nameProcesses()
	t.warnOfLeftOut()
	return nil
}

// baseTime returns the nanoseconds since 1970 that a trace counts from, or 0.
func baseTime(frame []byte) int64 {
	value, _ := rawjson.Next(rawjson.Seek(frame, "baseTimeNanoseconds")) // the object may have been left open
	if exact, ok := rawjson.Int(value); ok {
		return exact
	}
	rounded, _ := rawjson.Float(value) // as jq writes it
	return int64(min(max(rounded, 0), 1<<62))
}

// dropUntimed drops the events whose time of 0 stands for none: any among dates, and the instants
// of Chrome, for which it would be the machine's start.
func (t *trace) dropUntimed() {
	dated := len(t.events) > 0 && v8.IsDate(t.events[len(t.events)-1].ts)
	chrome := slices.ContainsFunc(slices.Collect(maps.Values(t.threads)), isChromeMain)
	for ; len(t.events) > 0 && t.events[0].ts == 0 && (dated || chrome && t.events[0].isInstant()); t.events = t.events[1:] {
		t.leftOut[untimed]++
	}
}

// start returns the earliest time in the trace, given that of its profiles.
func (t *trace) start(first float64, loose []looseSample) float64 {
	if len(t.events) > 0 {
		first = min(first, t.events[0].ts)
	}
	for _, s := range loose {
		first = min(first, s.ts)
	}
	return first
}

func (t *trace) add(e *event) error {
	when, err := t.clock.Time(e.ts)
	if err != nil {
		return err
	}
	switch when = when.Add(e.fraction); e.phase {
	case 'X':
		err = t.addComplete(e, when)
	case 'B', 'b', 'S':
		t.begin(e, when)
	case 'E', 'e', 'F':
		t.end(e, when)
	case 'C':
		err = t.addCounters(e, when)
	case 'i', 'I', 'R', 'n', 'T', 'p':
		t.addInstant(e, when)
	}
	return err
}

func (t *trace) warnOfLeftOut() {
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(t.leftOut)) {
		parts = append(parts, fmt.Sprintf("%d %s", t.leftOut[what], what))
	}
	if parts != nil {
		t.Warnings = append(t.Warnings, "some events are left out: "+strings.Join(parts, ", "))
	}
}

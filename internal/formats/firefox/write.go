package firefox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// An Export is what Write writes.
type Export struct {
	// The Profiler gives a sample one weight, so this is the one type that is written.
	// Samples that lack it are left out.
	Kind store.Kind
	Type store.ValueType

	Recordings []*Recording // no two of which share a process
}

// A Recording is the events of one session.
type Recording struct {
	Name     string
	Timeline store.Timeline
}

// Column returns the position among types of the one that is written, or -1.
func (e *Export) Column(types []store.ValueType) int { return positionOf(e.Type, types) }

func positionOf(want store.ValueType, types []store.ValueType) int {
	wantUnit, _ := want.Base()
	return slices.IndexFunc(types, func(t store.ValueType) bool {
		unit, _ := t.Base()
		return t.Name == want.Name && unit == wantUnit
	})
}

// Write writes e in the processed format.
func Write(out io.Writer, e *Export) error {
	w := newWriter(e)
	for _, r := range e.Recordings {
		w.addRecording(r)
	}
	w.finish()
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(&w.document)
}

type writer struct {
	document[*thread]
	*tableWriter
	export     *Export
	start, end time.Time
	interval   time.Duration // the shortest
	weightType string
	weightUnit float64 // in the type's base unit

	typeNames map[markers.ID]string
	nameUses  map[string]int
	pidUses   map[int64]int

	// Of the recording that is being added:
	name      string
	processes map[int64]*process
	threads   map[store.Thread]*thread
}

type process struct {
	id   systemID
	main int // the position of the thread that its counters go with, or -1
}

func newWriter(e *Export) *writer {
	w := &writer{
		tableWriter: newTableWriter(), export: e, weightType: weightSamples, weightUnit: 1,
		typeNames: map[markers.ID]string{}, nameUses: map[string]int{}, pidUses: map[int64]int{},
	}
	w.Threads, w.Counters, w.Overheads, w.Meta.Schemas = []*thread{}, []counter{}, []overheadTrack{}, []json.RawMessage{}
	switch unit, _ := e.Type.Base(); unit {
	case "nanoseconds":
		w.weightType, w.weightUnit = weightMilliseconds, float64(time.Millisecond)
	case "bytes":
		w.weightType = weightBytes
	}
	w.start, w.end = time.Unix(0, 0), time.Unix(0, 0)
	first := true
	for _, r := range e.Recordings {
		eachTime(&r.Timeline, func(t *time.Time) {
			if first || t.Before(w.start) {
				w.start = t.Truncate(time.Millisecond) // which a float holds exactly
			}
			if first = false; t.After(w.end) {
				w.end = *t
			}
		})
	}
	return w
}

func (w *writer) finish() {
	w.Shared, w.Libs = w.finishTables(), w.libraries.values
	m, interval := &w.Meta, cmp.Or(w.interval, time.Millisecond)
	m.GeckoVersion, m.Version, m.Product = newestGecko, writtenProcessed, "profstore"
	if recordings := w.export.Recordings; len(recordings) == 1 {
		m.Product = cmp.Or(recordings[0].Name, m.Product)
	}
	m.StartTime, m.Interval = float64(w.start.UnixMilli()), milliseconds(interval)
	m.ProfilingEndTime = w.offset(w.end.Add(interval)) // the range leaves out its end
	m.Categories = w.describeCategories()
	m.SampleUnits = sampleUnits{Time: "ms", EventDelay: "ms", CPU: "ns"}
	m.ProcessType, m.Stackwalk = encode(0), encode(1)
	m.Symbolicated = encode(true) // or the Profiler would ask Mozilla's server about every library
	unit, _ := w.export.Type.Base()
	m.Own = &measure{Kind: string(w.export.Kind), Type: w.export.Type.Name, Unit: unit}
}

// offset returns a time as the file has it, which is null for none.
func (w *writer) offset(t time.Time) float64 {
	if t.IsZero() {
		return null
	}
	return milliseconds(t.Sub(w.start))
}

// inOrder returns pointers to events, by time and then as they were.
func inOrder[Event any](events []Event, when func(*Event) time.Time) []*Event {
	sorted := make([]*Event, len(events))
	for i := range events {
		sorted[i] = &events[i]
	}
	slices.SortStableFunc(sorted, func(a, b *Event) int { return when(a).Compare(when(b)) })
	return sorted
}

func (w *writer) addRecording(r *Recording) {
	w.name, w.processes, w.threads = r.Name, map[int64]*process{}, map[store.Thread]*thread{}
	t, firstThread := &r.Timeline, len(w.Threads)
	for _, s := range inOrder(t.Samples, func(s *store.TimedSample) time.Time { return s.Time }) {
		w.addSample(s)
	}
	// The Profiler pairs halves in the order in which they were over.
	for _, m := range inOrder(t.Markers, func(m *store.Marker) time.Time { return cmp.Or(m.End, m.Start) }) {
		w.addMarker(m)
	}
	w.addCounters(t.Counters)
	w.addOverheads(t.Overheads)
	for _, pause := range t.Pauses {
		if len(w.Threads) == firstThread {
			w.thread(nil)
		}
		paused := pausedRange{Start: new(w.offset(pause.Start)), Reason: pause.Reason}
		if !pause.End.IsZero() {
			paused.End = new(w.offset(pause.End))
		}
		w.Threads[firstThread].Pauses = append(w.Threads[firstThread].Pauses, paused)
	}
}

// process returns a process of this recording. One whose ID an earlier recording has
// becomes "12.1", as samply would have it.
func (w *writer) process(pid int64) *process {
	if w.processes[pid] == nil {
		id := strconv.FormatInt(pid, 10)
		if uses := w.pidUses[pid]; uses > 0 {
			id = fmt.Sprintf("%s.%d", id, uses)
		}
		w.pidUses[pid]++
		w.processes[pid] = &process{id: systemID(id), main: -1}
	}
	return w.processes[pid]
}

func (w *writer) thread(t *store.Thread) *thread {
	if t == nil {
		t = &store.Thread{}
	}
	if w.threads[*t] != nil {
		return w.threads[*t]
	}
	name, p := t.String(), w.process(t.PID)
	if t.Name == "" && t.ID == 0 {
		name = cmp.Or(w.name, "events")
	}
	if p.main < 0 || t.Main {
		p.main = len(w.Threads)
	}
	w.threads[*t] = &thread{
		identity: identity{
			Name: name, TID: systemID(strconv.FormatInt(t.ID, 10)), PID: p.id, Main: new(t.Main),
			ProcessName: cmp.Or(t.ProcessName, w.name), ProcessType: cmp.Or(t.ProcessType, "default"),
		},
		Samples: sampleTable{WeightType: w.weightType},
		Markers: markerTable{Data: []json.RawMessage{}},
		Pauses:  []pausedRange{},
	}
	w.Threads = append(w.Threads, w.threads[*t])
	return w.threads[*t]
}

// withThread returns a process that has a thread, since the Profiler shows no other.
func (w *writer) withThread(pid int64) *process {
	if w.process(pid).main < 0 {
		w.thread(&store.Thread{PID: pid})
	}
	return w.process(pid)
}

var plainSampling = &store.Sampling{Kind: store.CPU, Types: []store.ValueType{{Name: "samples", Unit: "count"}}}

// valueOf returns a sample's value of a type, in its base unit.
func valueOf(s *store.TimedSample, want store.ValueType) (value float64, ok bool) {
	types := cmp.Or(s.Sampling, plainSampling).Types
	i := positionOf(want, types)
	if i < 0 {
		return 0, false
	}
	_, factor := types[i].Base()
	if len(s.Values) == 0 {
		return float64(factor), true
	}
	return float64(s.Values[i]) * float64(factor), true
}

func (w *writer) addSample(s *store.TimedSample) {
	sampling := cmp.Or(s.Sampling, plainSampling)
	weight, ok := valueOf(s, w.export.Type)
	if !ok || sampling.Kind != w.export.Kind {
		return
	}
	if sampling.Interval > 0 && (w.interval == 0 || sampling.Interval < w.interval) {
		w.interval = sampling.Interval
	}
	t := &w.thread(s.Thread).Samples
	t.Time.add(w.offset(s.Time))
	t.Stack.add(w.stack(s.Stack))
	t.Weight.add(weight / w.weightUnit)
	if cpu, ok := valueOf(s, cpuType); ok && w.export.Type.Name != cpuType.Name || t.CPU != nil {
		t.CPU = append(t.CPU, make(column, t.Length-len(t.CPU))...)
		t.CPU.add(cpu)
	}
	t.Length++
}

func (w *writer) addCounters(values []store.CounterValue) {
	type track struct {
		position int
		level    float64 // as a reader will have summed it
	}
	tracks := map[store.Counter]*track{}
	for _, v := range inOrder(values, func(v *store.CounterValue) time.Time { return v.Time }) {
		c := *v.Counter
		if tracks[c] == nil {
			p, head := w.withThread(c.PID), counterHead{c.Name, c.Category, c.Description}
			tracks[c] = &track{position: len(w.Counters)}
			w.Counters = append(w.Counters, counter{counterHead: head, PID: p.id, MainThread: p.main, Display: displayOf(c)})
		}
		change := v.Value - tracks[c].level
		if math.IsNaN(change) || math.IsInf(change, 0) { // JSON has neither
			change = 0
		}
		tracks[c].level += change
		t := &w.Counters[tracks[c].position].Samples
		t.Time.add(w.offset(v.Time))
		t.Count.add(change)
		t.Number.add(float64(v.Changes))
		t.Length++
	}
}

// displayOf draws a counter's level, except for those of Firefox that are read as rates.
func displayOf(c store.Counter) counterDisplay {
	d := counterDisplay{GraphType: "line-accumulated", Unit: c.Unit, Color: "blue", Label: c.Name, SortWeight: 50}
	source, unit := "accumulated", "number"
	if c.Unit == "bytes" {
		unit = "bytes"
	}
	switch {
	case c.Category == "Memory":
		d.Color, d.Markers = "orange", new(string(markers.TimelineMemory))
	case c.Category == "Bandwidth" || c.Category == "power" || c.Name == "processCPU":
		d.GraphType, source = "line-rate", "count"
	}
	const row = `{"type":"value","source":%q,"format":{"unit":%q},"label":%s}`
	d.TooltipRows = fmt.Appendf(nil, "["+row+","+row+"]", source, unit, encode(c.Name), "count-range", unit, `"range in graph"`)
	return d
}

func (w *writer) addOverheads(overheads []store.Overhead) {
	positions := map[int64]int{}
	microseconds := func(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
	for _, o := range inOrder(overheads, func(o *store.Overhead) time.Time { return o.Time }) {
		if _, ok := positions[o.PID]; !ok {
			p := w.withThread(o.PID)
			positions[o.PID] = len(w.Overheads)
			w.Overheads = append(w.Overheads, overheadTrack{PID: p.id, MainThread: p.main})
		}
		t := &w.Overheads[positions[o.PID]].Samples
		t.Time.add(w.offset(o.Time))
		t.Interval.add(microseconds(o.Interval))
		t.Locking.add(microseconds(o.Locking))
		t.Cleaning.add(microseconds(o.Cleaning))
		t.Counters.add(microseconds(o.Counters))
		t.Threads.add(microseconds(o.Threads))
		t.Length++
	}
}

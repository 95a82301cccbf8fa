package firefox

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A scope is what the rows of one thread refer to.
type scope struct {
	meta    *meta
	gecko   bool
	types   map[string]*markerType // those that its process declares
	thread  *store.Thread
	strings []string
	stacks  []*store.Stack
}

func (s *scope) start() clock { return clock(s.meta.StartTime) }

func (p *parser) category(m *meta, index float64) string {
	if len(m.Categories) == 0 { // they are optional, and then indices mean nothing
		return ""
	}
	return pickOptional(p, m.Categories, index, "category").Name
}

// stacks builds a stack table. A caller comes before its callees, so there is no cycle.
func (p *parser) stacks(frames []*store.Frame, frame, prefix column) []*store.Stack {
	nodes, stacks := make([]store.Stack, len(frame)), make([]*store.Stack, len(frame))
	p.eachRow("stackTable", len(frame), func(i int) {
		nodes[i].Frame = pick(p, frames, frame[i], "frame")
		nodes[i].Caller = pickOptional(p, stacks[:i], prefix.at(i), "prefix")
		stacks[i] = &nodes[i]
	})
	return stacks
}

// The Profiler's three kinds of weight.
const (
	weightSamples      = "samples"
	weightMilliseconds = "tracing-ms"
	weightBytes        = "bytes"
)

var cpuType = store.ValueType{Name: "cpu", Unit: "nanoseconds"}

// cpuUnits lacks the "variable CPU cycles" of Windows, which are no time.
var cpuUnits = map[string]time.Duration{"ns": time.Nanosecond, "µs": time.Microsecond, "us": time.Microsecond, "ms": time.Millisecond}

func (p *parser) measureOf(weightType string) measure {
	switch {
	case p.own != nil && p.own.Kind != "":
		return *p.own
	case weightType == weightMilliseconds:
		return measure{string(store.Wall), "wall", "nanoseconds"}
	case weightType == weightBytes:
		return measure{"memory", "size", "bytes"}
	}
	return measure{string(store.Wall), cmp.Or(weightType, weightSamples), "count"}
}

type samplingKey struct {
	measure
	withCPU  bool
	interval time.Duration
}

func (p *parser) sampling(key samplingKey) *store.Sampling {
	if p.samplings[key] == nil {
		s := &store.Sampling{Kind: store.Kind(key.Kind), DefaultType: key.Type, Interval: key.interval}
		if s.Types = []store.ValueType{{Name: key.Type, Unit: key.Unit}}; key.withCPU {
			s.Types = append(s.Types, cpuType)
		}
		p.samplings[key] = s
	}
	return p.samplings[key]
}

func (p *parser) addSamples(s *scope, name string, t *sampleTable, m measure) {
	cpuUnit, times := cpuUnits[s.meta.SampleUnits.CPU], t.times()
	key := samplingKey{measure: m, withCPU: cpuUnit != 0 && t.CPU != nil && m.Type != cpuType.Name}
	if s.meta.Interval > 0 && s.meta.Interval < yearMilliseconds {
		key.interval = duration(s.meta.Interval)
	}
	sampling, scale := p.sampling(key), 1.0
	if t.WeightType == weightMilliseconds {
		scale = float64(time.Millisecond)
	}
	var carry float64 // what rounding took, so that fractions still add up
	p.eachEvent(name, p.rows(name, t.Length, t.Stack, times), func(i int) {
		weight := 1.0
		if t.Weight != nil {
			if weight = t.Weight.at(i); isNull(weight) {
				p.fail("its weight is missing")
			}
		}
		values := make([]int64, len(sampling.Types))
		values[0] = p.integer(weight*scale+carry, "weight")
		carry += weight*scale - float64(values[0])
		if key.withCPU {
			values[1] = p.integer(t.CPU.at(i)*float64(cpuUnit), "threadCPUDelta")
		}
		p.Timeline.Samples = append(p.Timeline.Samples, store.TimedSample{
			Sampling: sampling, Thread: s.thread, Values: values,
			Time:  p.time(s.start(), times[i], "time"),
			Stack: pickOptional(p, s.stacks, t.Stack[i], "stack"),
		})
	})
}

var phases = []markers.Phase{markers.Instant, markers.Interval, markers.Start, markers.End}

func (p *parser) addMarkers(s *scope, t *markerTable) {
	p.eachEvent("markers", p.rows("markers", t.Length, t.Name), func(i int) {
		m := store.Marker{
			Name:     p.text(s, t.Name[i], "name"),
			Category: p.category(s.meta, t.Category.at(i)),
			Phase:    pick(p, phases, t.Phase.at(i), "phase"),
			Thread:   s.thread,
		}
		// Firefox writes 0 for the time that a phase lacks, so only ours can be believed.
		if m.Phase != markers.End || p.own != nil && !isNull(t.Start.at(i)) {
			m.Start = p.time(s.start(), t.Start.at(i), "startTime")
		}
		if m.Phase == markers.Interval || m.Phase == markers.End {
			m.End = p.time(s.start(), t.End.at(i), "endTime")
		}
		if i < len(t.Data) {
			p.readPayload(s, t.Data[i], &m)
		}
		p.Timeline.Markers = append(p.Timeline.Markers, m)
	})
}

// text returns a string of a marker.
func (p *parser) text(s *scope, index float64, what string) string {
	text := pick(p, s.strings, index, what)
	if p.textBudget -= len(text); p.textBudget < 0 {
		p.fail("the markers repeat long strings, to more than the limit of %d times the file's size", textPerFileByte)
	}
	return text
}

// unit returns the unit of one of Firefox's counters, which the older formats leave unsaid.
func (c *counterHead) unit() string {
	switch c.Category {
	case "Memory", "Bandwidth":
		return "bytes"
	case "power":
		return "pWh"
	}
	return ""
}

func (p *parser) addCounter(start clock, head counterHead, unit string, pid int64, t *counterTable) {
	c := store.Counter{Name: head.Name, Category: head.Category, Description: head.Description, Unit: unit, PID: pid}
	if p.counters[c]++; p.counters[c] > 1 { // or the store would mix their levels
		c.Name = fmt.Sprintf("%s (%d)", c.Name, p.counters[c])
	}
	times, levels := t.times(), t.Count.sums()
	p.eachEvent("samples", p.rows("samples", t.Length, times, levels), func(i int) {
		if isNull(levels[i]) || math.IsInf(levels[i], 0) {
			p.fail("its count is not a number")
		}
		p.Timeline.Counters = append(p.Timeline.Counters, store.CounterValue{
			Counter: &c, Time: p.time(start, times[i], "time"), Value: levels[i], Changes: p.integer(t.Number.at(i), "number"),
		})
	})
}

// addPauses adds ranges whose times count from offset ms after start.
func (p *parser) addPauses(start clock, offset float64, ranges []pausedRange) {
	p.eachEvent("pausedRanges", len(ranges), func(i int) {
		r, pause := ranges[i], store.Pause{Reason: ranges[i].Reason}
		var from float64 // of one that began before the buffer does
		if r.End != nil {
			from, pause.End = min(0, *r.End), p.time(start, offset+*r.End, "endTime")
		}
		if r.Start != nil {
			from = *r.Start
		}
		pause.Start = p.time(start, offset+from, "startTime")
		p.Timeline.Pauses = append(p.Timeline.Pauses, pause)
	})
}

func (p *parser) addOverheads(start clock, pid int64, t *overheadTable) {
	p.eachEvent("profilerOverhead.samples", len(t.Time), func(i int) {
		cost := func(c column, what string) time.Duration {
			return time.Duration(p.integer(c.at(i)*float64(time.Microsecond), what))
		}
		o := store.Overhead{
			Time: p.time(start, t.Time[i], "time"), PID: pid, Interval: cost(t.Interval, "interval"),
			Locking: cost(t.Locking, "locking"), Cleaning: cost(t.Cleaning, "expiredMarkerCleaning"),
			Counters: cost(t.Counters, "counters"), Threads: cost(t.Threads, "threads"),
		}
		if t.Interval == nil && i > 0 {
			o.Interval = max(0, duration(t.Time[i]-t.Time[i-1]))
		}
		p.Timeline.Overheads = append(p.Timeline.Overheads, o)
	})
}

package jfr

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/grafana/jfr-parser/parser/types"

	"github.com/profstore/profstore/store"
)

const (
	executionSample  = "jdk.ExecutionSample"
	outsideTLAB      = "jdk.ObjectAllocationOutsideTLAB"
	allocationSample = "jdk.ObjectAllocationSample"
)

// An event is what the events that become samples have in common.
type event struct {
	ticks  uint64
	thread types.ThreadRef
	trace  types.StackTraceRef
	labels labelKey

	sampling      samplingKey
	count, amount int64
}

// An eventReader reads the events of one class.
type eventReader struct {
	decode decoder
	last   func() (event, error) // the one that was just decoded
}

// A samplingKey names a count, an amount or both.
type samplingKey struct {
	kind                store.Kind
	count, amount, unit string
	interval            time.Duration
	// alias starts a second pair of names for the same count and amount, which is Pyroscope's.
	alias       string
	defaultType string
}

func (c *chunk) allocation(kind store.Kind, prefix, alias string) samplingKey {
	key := samplingKey{kind: kind, count: prefix + "_samples", amount: prefix + "_space", unit: "bytes"}
	if c.forPyroscope {
		key.alias, key.defaultType = alias, key.amount
	}
	return key
}

func contention(kind store.Kind) samplingKey {
	return samplingKey{kind: kind, count: "contentions", amount: "delay", unit: "nanoseconds"}
}

// eventReader returns nil for events that are not kept.
func (c *chunk) eventReader(of *class) *eventReader {
	heap := func(alias string) samplingKey { return c.allocation(store.Heap, "alloc", alias) }
	switch of.name {
	case executionSample:
		var e types.ExecutionSample
		c.hasExecutionSamples = true
		return &eventReader{bind(of, types.NewBindExecutionSample, e.Parse), func() (event, error) {
			labels := labelKey{context: e.ContextId, span: e.SpanId, spanName: e.SpanName, state: e.State}
			return periodic(event{e.StartTime, e.SampledThread, e.StackTrace, labels, c.settings.execution(c.state(e.State)), 1, 0})
		}}
	case "profiler.WallClockSample": // it stands for a run of samples of a sleeping thread
		var e types.WallClockSample
		return &eventReader{bind(of, types.NewBindWallClockSample, e.Parse), func() (event, error) {
			labels := labelKey{context: e.ContextId, span: e.SpanId, spanName: e.SpanName, state: e.State}
			return periodic(event{e.StartTime, e.SampledThread, e.StackTrace, labels, c.settings.wallClock(), int64(e.Samples), 0})
		}}
	case "jdk.ObjectAllocationInNewTLAB": // the object stands for all that fill its buffer
		var e types.ObjectAllocationInNewTLAB
		c.hasNewTLABs = true
		return &eventReader{bind(of, types.NewBindObjectAllocationInNewTLAB, e.Parse), func() (event, error) {
			labels := labelKey{context: e.ContextId, span: e.SpanId, spanName: e.SpanName, class: e.ObjectClass}
			return event{e.StartTime, e.EventThread, e.StackTrace, labels, heap("alloc_in_new_tlab"), 1, int64(e.TlabSize)}, nil
		}}
	case outsideTLAB:
		var e types.ObjectAllocationOutsideTLAB
		return &eventReader{bind(of, types.NewBindObjectAllocationOutsideTLAB, e.Parse), func() (event, error) {
			labels := labelKey{context: e.ContextId, span: e.SpanId, spanName: e.SpanName, class: e.ObjectClass}
			return event{e.StartTime, e.EventThread, e.StackTrace, labels, heap("alloc_outside_tlab"), 1, int64(e.AllocationSize)}, nil
		}}
	case allocationSample:
		var e types.ObjectAllocationSample
		c.hasAllocationSamples = true
		return &eventReader{bind(of, types.NewBindObjectAllocationSample, e.Parse), func() (event, error) {
			return event{e.StartTime, e.EventThread, e.StackTrace, labelKey{class: e.ObjectClass}, heap("alloc_sample"), 1, int64(e.Weight)}, nil
		}}
	case "profiler.Malloc":
		var e types.Malloc
		native := c.allocation("malloc", "malloc", "malloc")
		return &eventReader{bind(of, types.NewBindMalloc, e.Parse), func() (event, error) {
			return event{e.StartTime, e.EventThread, e.StackTrace, labelKey{}, native, 1, int64(e.Size)}, nil
		}}
	case "jdk.JavaMonitorEnter":
		return c.durationReader(of, contention(store.Mutex))
	case "jdk.ThreadPark":
		return c.durationReader(of, contention(store.Block))
	case "jdk.CPUTimeSample": // the JDK takes execution samples of the same time, so the kinds differ
		return c.durationReader(of, samplingKey{kind: "cputime", amount: "cputime", unit: "nanoseconds"})
	case "profiler.LiveObject":
		var e types.LiveObject
		return &eventReader{bind(of, types.NewBindLiveObject, e.Parse), func() (event, error) {
			return event{e.StartTime, e.EventThread, e.StackTrace, labelKey{class: e.ObjectClass}, samplingKey{kind: Live}, 1, int64(e.AllocationSize)}, nil
		}}
	}
	return nil
}

func (c *chunk) durationReader(of *class, sampling samplingKey) *eventReader {
	var e types.JavaMonitorEnter
	return &eventReader{bind(of, types.NewBindJavaMonitorEnter, e.Parse), func() (event, error) {
		labels := labelKey{context: e.ContextId, span: e.SpanId, spanName: e.SpanName, class: e.MonitorClass}
		d, err := c.duration(e.Duration)
		return event{e.StartTime, e.EventThread, e.StackTrace, labels, sampling, 1, int64(d)}, err
	}}
}

// periodic gives a sample the time that it stands for, if the interval is known.
func periodic(e event) (event, error) {
	if e.sampling.kind != store.Wall {
		e.labels.state = 0 // it was running
	}
	if e.sampling.interval == 0 {
		e.sampling.amount = ""
	} else if e.count > math.MaxInt64/int64(e.sampling.interval) {
		return e, fmt.Errorf("%w: it stands for %d times %v", store.ErrOverflow, e.count, e.sampling.interval)
	}
	e.amount = e.count * int64(e.sampling.interval)
	return e, nil
}

// countsTwice reports whether other events cover those of a class. The JDK's allocation samples
// stand for the same bytes as its two TLAB events together.
func (c *chunk) countsTwice(of *class) bool {
	if c.hasNewTLABs {
		return of.name == allocationSample
	}
	return c.hasAllocationSamples && of.name == outsideTLAB
}

func (c *chunk) readEvent(id classID, body cursor) error {
	of := c.classes[id]
	if id > checkpointID && of != nil && of.name == garbageCollection {
		return c.readCollection(of, body)
	}
	reader := c.events[of]
	if reader == nil || c.countsTwice(of) {
		return nil
	}
	walked := body.rest
	if body.skip(of, 0); body.err != nil {
		return body.err
	}
	if err := reader.decode(walked); err != nil {
		return err
	}
	e, err := reader.last()
	if err != nil {
		return err
	}
	if err := c.add(&e); err != nil {
		return err
	}
	if cpu, ok := c.impliedCPU(e); ok {
		return cmp.Or(c.from.Budget.Events(1), c.add(&cpu))
	}
	return nil
}

// impliedCPU returns the CPU time that an event of another kind stands for, if no other event has it.
// Its default type is the other kind's, so that the recording is still shown as that by default.
func (c *chunk) impliedCPU(e event) (_ event, ok bool) {
	switch state := c.state(e.labels.state); {
	case e.sampling.kind == store.Wall && c.settings.event == "wall":
		ok = state == "STATE_RUNNABLE" || state == "STATE_DEFAULT"
	case e.sampling.kind == "cputime":
		ok = !c.hasExecutionSamples
	}
	e.sampling = samplingKey{kind: store.CPU, amount: "cpu", unit: "nanoseconds", interval: e.sampling.interval, defaultType: e.sampling.amount}
	e.labels.state = 0
	return e, ok
}

func (c *chunk) add(e *event) error {
	when, timeErr := c.time(e.ticks)
	path, stackErr := c.stack(e.trace)
	labels, labelsErr := c.labels(e.labels)
	if e.sampling.kind == Live {
		c.addLive(path, labels, e.amount)
		return cmp.Or(stackErr, labelsErr)
	}
	values := []int64{e.count, e.amount}
	switch {
	case e.sampling.alias != "":
		values = append(values, values...)
	case e.sampling.count == "":
		values = values[1:]
	case e.sampling.amount == "":
		values = values[:1]
	}
	c.Timeline.Samples = append(c.Timeline.Samples, store.TimedSample{
		Sampling: c.sampling(e.sampling), Time: when, Thread: c.thread(e.thread), Values: values, Labels: labels,
	})
	c.paths = append(c.paths, path)
	return cmp.Or(timeErr, stackErr, labelsErr)
}

func (r *recording) sampling(key samplingKey) *store.Sampling {
	s := r.samplings[key]
	if s != nil {
		return s
	}
	s = &store.Sampling{Kind: key.kind, Interval: key.interval, DefaultType: key.defaultType}
	if key.count != "" {
		s.Types = append(s.Types, store.ValueType{Name: key.count, Unit: "count"})
	}
	if key.amount != "" {
		s.Types = append(s.Types, store.ValueType{Name: key.amount, Unit: key.unit})
	}
	if key.alias != "" {
		s.Types = append(s.Types, store.ValueType{Name: key.alias + "_objects", Unit: "count"}, store.ValueType{Name: key.alias + "_bytes", Unit: "bytes"})
	}
	if key.count == "samples" { // they were counted, and their time is only an estimate
		s.DefaultType = key.count
	}
	r.samplings[key] = s
	return s
}

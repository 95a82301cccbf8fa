package gotrace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/exp/trace"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/exectrace"
	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/tracefile"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// period is that of runtime/pprof. A trace does not say.
const period = 10 * time.Millisecond

type converter struct {
	formats.Content
	from formats.Source

	taskType, regionType, logType *markers.Type
	sampling                      *store.Sampling

	beginnings []time.Time // of each generation, and then the end of the last
	threads    map[trace.GoID]*store.Thread
	frames     map[trace.StackFrame]*store.Frame
	stacks     map[store.Stack]*store.Stack
	tasks      map[trace.TaskID]*store.Marker
	regions    map[trace.GoID][]store.Marker
}

func newConverter(from formats.Source) *converter {
	newType := func(name, label string, fields ...markers.Field) *markers.Type {
		return markers.MustRegister(markers.Schema{
			Name: name, TableLabel: label, Locations: []markers.Location{markers.MarkerChart, markers.MarkerTable},
			Fields: append(fields,
				markers.Field{Key: conventions.Goroutine, Label: "Goroutine", Format: markers.FormatInteger, Hidden: true},
				markers.Field{Key: conventions.InTask, Label: "In task", Format: markers.FormatInteger}),
		})
	}
	return &converter{
		from:       from,
		taskType:   newType(conventions.TaskType, "", markers.Field{Key: conventions.Task, Label: "Task", Format: markers.FormatInteger}),
		regionType: newType(conventions.RegionType, ""),
		logType:    newType(conventions.LogType, "{marker.data.msg}", markers.Field{Key: "msg", Label: "Message", Format: markers.FormatString, Searchable: true}),
		sampling: &store.Sampling{
			Kind: store.CPU, Interval: period, Types: []store.ValueType{{Name: "samples", Unit: "count"}, {Name: "cpu", Unit: "nanoseconds"}},
		},
		threads: map[trace.GoID]*store.Thread{trace.NoGoroutine: nil}, frames: map[trace.StackFrame]*store.Frame{},
		stacks: map[store.Stack]*store.Stack{}, tasks: map[trace.TaskID]*store.Marker{}, regions: map[trace.GoID][]store.Marker{},
	}
}

func (c *converter) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// convert reads the first generations of data.
func (c *converter) convert(data []byte, generations []tracefile.Generation) error {
	size := min(len(data), tracefile.HeaderSize)
	for _, g := range generations {
		size += len(g.Batches)
	}
	if err := exectrace.Read(data[:size], func(wall time.Time) time.Time { return cmp.Or(wall, c.from.Time) }, c.event); err != nil {
		return err
	}
	if len(c.beginnings) != len(generations)+1 {
		return fmt.Errorf("it has %d generations, of which %d have events", len(generations), len(c.beginnings)-1)
	}
	for i, g := range generations {
		start := c.beginnings[i]
		end := slices.MaxFunc(c.beginnings[i:i+2], time.Time.Compare)
		c.Timeline.Traces = append(c.Timeline.Traces, store.Trace{Start: start, End: end, Data: g.File(data)})
	}
	for _, id := range slices.Sorted(maps.Keys(c.tasks)) {
		c.add(*c.tasks[id])
	}
	for _, g := range slices.Sorted(maps.Keys(c.regions)) {
		c.Timeline.Markers = append(c.Timeline.Markers, c.regions[g]...)
	}
	if len(c.Timeline.Markers)+len(c.Timeline.Samples) == 0 {
		c.warn("it has no tasks, regions or CPU samples to ask about; see trace.NewTask, and go test -cpuprofile")
	}
	return nil
}

func (c *converter) event(e *trace.Event, nanos int64) error {
	at := time.Unix(0, nanos)
	switch e.Kind() {
	case trace.EventSync:
		began, _ := exectrace.Beginning(e)
		c.beginnings = append(c.beginnings, at.Add(began.Sub(e.Time())))
	case trace.EventStackSample:
		c.Timeline.Samples = append(c.Timeline.Samples, store.TimedSample{
			Sampling: c.sampling, Time: at, Thread: c.thread(e.Goroutine()), Stack: c.stack(e.Stack()), Values: []int64{1, int64(period)},
		})
	case trace.EventTaskBegin:
		task := e.Task()
		m := c.start(e, at, c.taskType, task.Type, task.Parent)
		m.Attrs = append(m.Attrs, markers.Uint(conventions.Task, task.ID))
		c.tasks[task.ID] = &m
	case trace.EventTaskEnd:
		if m := c.tasks[e.Task().ID]; m != nil { // or it began before the trace, and has no name
			c.finish(*m, at)
			delete(c.tasks, e.Task().ID)
		}
	case trace.EventRegionBegin:
		c.regions[e.Goroutine()] = append(c.regions[e.Goroutine()], c.start(e, at, c.regionType, e.Region().Type, e.Region().Task))
	case trace.EventRegionEnd:
		c.endRegion(e, at)
	case trace.EventLog:
		c.log(e, at)
	default:
		return nil
	}
	return cmp.Or(
		formats.Within(c.Timeline.Len()+len(c.tasks), formats.MaxEvents, "events"),
		formats.Within(len(c.regions[e.Goroutine()]), formats.MaxDepth, "regions inside each other"),
		formats.Within(len(c.threads), formats.MaxThreads, "goroutines with tasks, regions or samples"),
		formats.Within(len(c.stacks), formats.MaxPaths, "call paths"),
	)
}

func (c *converter) start(e *trace.Event, at time.Time, t *markers.Type, name string, in trace.TaskID) store.Marker {
	m := store.Marker{
		Type: t, Name: name, Phase: markers.Start, Start: at, Thread: c.thread(e.Goroutine()),
		Attrs: []markers.Attr{markers.Int(conventions.Goroutine, e.Goroutine())},
	}
	if in != trace.NoTask && in != trace.BackgroundTask {
		m.Attrs = append(m.Attrs, markers.Uint(conventions.InTask, in))
	}
	return m
}

func (c *converter) add(m store.Marker) { c.Timeline.Markers = append(c.Timeline.Markers, m) }

func (c *converter) finish(m store.Marker, at time.Time) {
	m.Phase, m.End = markers.Interval, at
	c.add(m)
}

func (c *converter) endRegion(e *trace.Event, at time.Time) {
	if open := c.regions[e.Goroutine()]; len(open) > 0 {
		c.finish(open[len(open)-1], at)
		c.regions[e.Goroutine()] = open[:len(open)-1]
		return
	}
	m := c.start(e, c.beginnings[0], c.regionType, e.Region().Type, e.Region().Task)
	m.Attrs = append(m.Attrs, markers.Bool("began_earlier", true))
	c.finish(m, at)
}

func (c *converter) log(e *trace.Event, at time.Time) {
	line := e.Log()
	if task := c.tasks[line.Task]; task != nil && line.Category == conventions.IDCategory {
		task.Attrs = append(task.Attrs, markers.String(conventions.RequestID, line.Message))
		return
	}
	m := c.start(e, at, c.logType, cmp.Or(line.Category, "log"), line.Task)
	m.Phase, m.Attrs = markers.Instant, slices.Insert(m.Attrs, 0, markers.String("msg", line.Message))
	c.add(m)
}

func (c *converter) thread(g trace.GoID) *store.Thread {
	t, known := c.threads[g]
	if !known {
		t = &store.Thread{Name: fmt.Sprint("goroutine ", g), ID: int64(g)}
		c.threads[g] = t
	}
	return t
}

func (c *converter) stack(s trace.Stack) (stack *store.Stack) {
	for _, f := range exectrace.Frames(s) {
		if c.frames[f] == nil {
			c.frames[f] = &store.Frame{Lines: []store.Line{{Function: f.Func, File: f.File, Line: int64(f.Line)}}}
		}
		key := store.Stack{Frame: c.frames[f], Caller: stack}
		if c.stacks[key] == nil {
			c.stacks[key] = new(key)
		}
		stack = c.stacks[key]
	}
	return stack
}

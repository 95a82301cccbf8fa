package explain

import (
	"context"
	"slices"
	"sort"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/exectrace"
	"github.com/profstore/profstore/store"
)

// maxSteps bounds the memory of a history. Past it, only the interval's own goroutine is followed.
const maxSteps = 2_000_000

// A span of time is [from, to), in Unix nanoseconds.
type span struct{ from, to int64 }

func (s span) length() time.Duration { return time.Duration(max(s.to-s.from, 0)) }

func (s span) within(other span) span { return span{max(s.from, other.from), min(s.to, other.to)} }

// A history is what each goroutine did during one interval.
type history struct {
	window span
	own    trace.GoID // the goroutine that began the interval, or 0 while that is unknown

	goroutines map[trace.GoID]*goroutine
	gcPauses   []span
	tracedTo   int64
	steps      int
	names      map[trace.Stack][]string
}

type goroutine struct {
	steps     []step // each lasts until the next
	samples   []sample
	parent    trace.GoID // if it was started within the window
	root      trace.Stack
	assisting bool // the garbage collector
}

// A step is the time that a goroutine spent in one state.
type step struct {
	from   int64
	state  trace.GoState // GoUndetermined where there is no trace
	gc     bool
	reason string
	stack  trace.Stack

	ended      bool // it is a wait, and the trace has its end
	waker      trace.GoID
	wakerStack trace.Stack
}

type sample struct {
	at    int64
	stack trace.Stack
}

// read adds a trace that is later than those before it.
func (h *history) read(ctx context.Context, t store.Trace) error {
	began, last, events := t.Start.UnixNano(), t.Start.UnixNano(), 0
	err := exectrace.Read(t.Data, func(time.Time) time.Time { return t.Start }, func(e *trace.Event, at int64) error {
		began, last = min(began, at), at
		h.event(e, at, began)
		if events++; events%4096 == 0 {
			return ctx.Err()
		}
		return nil
	})
	if err == nil {
		last = max(last, t.End.UnixNano())
	}
	h.tracedTo = last
	for _, g := range h.goroutines {
		if n := len(g.steps); n > 0 && g.steps[n-1].state != trace.GoUndetermined && g.steps[n-1].state != trace.GoNotExist {
			g.steps = append(g.steps, step{from: last})
		}
		g.assisting = false
	}
	return err
}

func (h *history) goroutine(id trace.GoID) *goroutine {
	g := h.goroutines[id]
	if g == nil {
		g = &goroutine{}
		h.goroutines[id] = g
	}
	return g
}

func (h *history) event(e *trace.Event, at, began int64) {
	switch e.Kind() {
	case trace.EventStateTransition:
		if change := e.StateTransition(); change.Resource.Kind == trace.ResourceGoroutine {
			h.transition(e, &change, at, began)
		}
	case trace.EventStackSample:
		if h.window.from <= at && at < h.window.to {
			g := h.goroutine(e.Goroutine())
			g.samples = append(g.samples, sample{at, e.Stack()})
		}
	case trace.EventLog:
		if line := e.Log(); line.Category == conventions.IDCategory && startOf(line.Message) == h.window.from {
			h.own = e.Goroutine()
		}
	case trace.EventRangeBegin, trace.EventRangeEnd:
		h.collectorWork(e, at)
	default:
	}
}

func (h *history) transition(e *trace.Event, change *trace.StateTransition, at, began int64) {
	id := change.Resource.Goroutine()
	g := h.goroutine(id)
	from, to := change.Goroutine()
	next := step{from: at, state: to, gc: g.assisting, reason: change.Reason, stack: change.Stack}
	last := &step{}
	if len(g.steps) > 0 {
		last = &g.steps[len(g.steps)-1]
	}
	switch from {
	case to: // each generation repeats the state, and may add the stack
		if last.stack == trace.NoStack && to != trace.GoRunning {
			last.stack = change.Stack
		}
		return
	case trace.GoUndetermined: // a trace tells of a goroutine only once it has to
		next.from = max(began, last.from)
	case trace.GoNotExist:
		if g.root = change.Stack; h.window.from <= at && at < h.window.to {
			g.parent = e.Goroutine()
		}
	case trace.GoWaiting:
		last.ended, last.waker, last.wakerStack = true, e.Goroutine(), e.Stack()
	default:
	}
	if next.stack == trace.NoStack { // it goes on from where it stopped
		next.stack = last.stack
	}
	if h.push(id, g, next); to == trace.GoNotExist && at < h.window.from {
		delete(h.goroutines, id)
	}
}

func (h *history) push(id trace.GoID, g *goroutine, next step) {
	n := len(g.steps)
	switch {
	case next.from <= h.window.from:
		g.steps = append(g.steps[:0], next)
	case n > 0 && g.steps[n-1].from >= h.window.to:
	case h.steps < maxSteps || id == h.own:
		g.steps, h.steps = append(g.steps, next), h.steps+1
	case n > 0 && g.steps[n-1].state != trace.GoUndetermined:
		g.steps = append(g.steps, step{from: next.from})
	}
}

func (h *history) collectorWork(e *trace.Event, at int64) {
	begins := e.Kind() == trace.EventRangeBegin
	switch r := e.Range(); {
	case r.Name == "GC mark assist":
		id := r.Scope.Goroutine()
		g := h.goroutine(id)
		g.assisting = begins
		h.push(id, g, step{from: at, state: trace.GoRunning, gc: begins, stack: e.Stack()})
	case !strings.HasPrefix(r.Name, "stop-the-world (GC"):
	case begins:
		h.gcPauses = append(h.gcPauses, span{at, at})
	case len(h.gcPauses) > 0:
		h.gcPauses[len(h.gcPauses)-1].to = at
	}
}

// startOf returns the start in an interval's ID. That is enough to tell it by within its session, whose
// own ID changes when it is copied to another store.
func startOf(id string) int64 {
	parsed, _ := conventions.ParseIntervalID(id)
	return parsed.Start
}

// stackBefore returns where a goroutine was when it stopped. After a preemption the trace's own stack
// may lack a function, so the CPU sample before it is better.
func (h *history) stackBefore(g *goroutine, s *step) trace.Stack {
	i := sort.Search(len(g.samples), func(i int) bool { return g.samples[i].at > s.from })
	if len(g.samples) > 0 && slices.Contains(h.functions(s.stack), "runtime.asyncPreempt") {
		return g.samples[max(i-1, 0)].stack
	}
	return s.stack
}

// programFunction returns the last of the program's functions that a goroutine was seen in, or "".
func (h *history) programFunction(g *goroutine) string {
	if g == nil {
		return ""
	}
	for i := len(g.steps) - 1; i >= 0; i-- {
		if name := functionOf(h.functions(g.steps[i].stack)); isProgram(name) {
			return name
		}
	}
	for _, s := range slices.Backward(g.samples) {
		if name := functionOf(h.functions(s.stack)); isProgram(name) {
			return name
		}
	}
	return ""
}

// stepAt returns the position of the step that holds a time, or -1 if the first is later.
func (g *goroutine) stepAt(t int64) int {
	return sort.Search(len(g.steps), func(i int) bool { return g.steps[i].from > t }) - 1
}

// spanOf returns when a step was. The last has no end.
func (g *goroutine) spanOf(i int) span {
	if i+1 < len(g.steps) {
		return span{g.steps[i].from, g.steps[i+1].from}
	}
	return span{g.steps[i].from, 1<<63 - 1}
}

// pausedForGC returns how much of s the collector had stopped the world for.
func (h *history) pausedForGC(s span) (total time.Duration) {
	first := sort.Search(len(h.gcPauses), func(i int) bool { return h.gcPauses[i].to > s.from })
	for _, pause := range h.gcPauses[first:] {
		if pause.from >= s.to {
			break
		}
		total += pause.within(s).length()
	}
	return total
}

// functions returns the names in a stack, root first.
func (h *history) functions(s trace.Stack) []string {
	names, known := h.names[s]
	if !known {
		names = []string{}
		for _, f := range exectrace.Frames(s) {
			names = append(names, f.Func)
		}
		h.names[s] = slices.Clip(names)
	}
	return names
}

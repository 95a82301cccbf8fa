// Package explain says where one request or other interval spent its time, from the execution trace
// around it.
package explain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/exp/trace"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/exectrace"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Question asks about one interval.
type Question struct {
	ID    string // as events.FindInterval takes it
	Limit int
}

// Params returns the ways to change the question, apart from its ID.
func (q *Question) Params() []selection.Param {
	q.Limit = 5
	return []selection.Param{
		{Name: "limit", Short: "n", Value: selection.Count(&q.Limit, 1), Usage: "show this many parts, functions and goroutines, and four times as many markers"},
	}
}

// A Report explains an interval.
type Report struct {
	render.Interval
	Summary   string `json:"summary"`
	Goroutine int64  `json:"goroutine,omitempty"`
	// Parts add up to the duration.
	Parts []Part `json:"parts"`
	// Timeline has the same time in order, without what was not traced.
	Timeline []Stretch `json:"-"`
	// CPU has the time that it ran, by function. With no trace, RouteCPU has that of all requests to
	// its route, in the profiles that it touches.
	CPU      []FunctionTime `json:"cpu"`
	RouteCPU []FunctionTime `json:"route_cpu,omitempty"`

	Goroutines []Goroutine     `json:"goroutines"`
	Markers    []render.Marker `json:"markers"`
	// Panic is the stack of the panic that ended it, root first.
	Panic []string `json:"panic,omitempty"`
	// Advice says why some of it was not traced, and what to do about that.
	Advice string `json:"advice,omitempty"`
}

// A FunctionTime is CPU time, with the standard library's charged to its caller.
type FunctionTime struct {
	Function string        `json:"function"`
	Duration time.Duration `json:"duration_ns"`
}

// A Goroutine is one that the interval started or waited for.
type Goroutine struct {
	ID       int64         `json:"id"`
	Function string        `json:"function"`
	Started  bool          `json:"started"`
	Waited   time.Duration `json:"waited_ns"`
	// Parts cover its life within the interval if it was started, and otherwise the time that it
	// was waited for.
	Parts    []Part    `json:"parts"`
	Timeline []Stretch `json:"-"`
}

// Answer returns the report. If the store is damaged, it comes with an error that matches
// store.ErrPartial.
func (q *Question) Answer(ctx context.Context, src question.Source) (*Report, error) {
	var read analysis.Outcome
	in, err := events.FindInterval(ctx, src.Source, q.ID)
	if in == nil {
		return nil, err
	}
	read.Note(err)
	h := &history{
		window:     span{in.Start.UnixNano(), in.End().UnixNano()},
		goroutines: map[trace.GoID]*goroutine{}, names: map[trace.Stack][]string{},
	}
	if number, ok := events.Attr(&in.Marker, conventions.Goroutine); ok {
		h.own = trace.GoID(number.Int64())
	}
	traces, err := analysis.Collect(src.View.Traces(ctx, in.TraceWindow()))
	read.Note(err)
	for _, t := range exectrace.Join(traces) {
		if err := h.read(ctx, t); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			src.Warnf("a part of the trace cannot be read: %.200v", err)
		}
	}
	r := &Report{Interval: render.NewInterval(in), Goroutine: int64(h.own), Panic: panicStack(&in.Marker)}
	r.analyse(h, in)
	r.Markers = related(ctx, src.Source, in, &read)
	if r.Explained = 2*r.spentIn(Unknown) <= r.Duration && len(traces) > 0; !r.Explained {
		r.RouteCPU = routeCPU(ctx, src.Source, in, &read)
	}
	if 20*r.spentIn(Unknown) > r.Duration {
		r.Advice = advice(ctx, src.Source, in, r.spentIn(Unknown), &read)
	}
	r.Summary = r.summary()
	if read.Failure != nil {
		return nil, read.Failure
	}
	return r, read.Partial
}

func (r *Report) analyse(h *history, in *events.Interval) {
	own, t := h.goroutine(h.own), h.newTally()
	t.waitedFor = map[trace.GoID][]span{}
	known, tail := h.window, span{max(h.tracedTo, h.window.from), h.window.to}
	if i := own.stepAt(h.tracedTo - 1); in.State != events.Finished && i >= 0 && own.steps[i].state == trace.GoWaiting && tail.length() <= events.MaxAssumed {
		known.to = min(known.to, tail.from)
		t.addAt(h.activityOf(&own.steps[i]), tail, own.steps[i].stack, trace.NoStack, true)
	}
	t.follow(own, known)
	r.Parts, r.Timeline = t.sorted(), t.timeline()

	byFunction := map[string]time.Duration{}
	for _, p := range r.Parts {
		if p.State == Running {
			byFunction[p.Function] += p.Duration
		}
	}
	r.CPU, r.Goroutines = rank(byFunction), h.others(t.waitedFor)
}

func rank(byFunction map[string]time.Duration) []FunctionTime {
	ranked := []FunctionTime{}
	for _, name := range slices.Sorted(maps.Keys(byFunction)) {
		ranked = append(ranked, FunctionTime{name, byFunction[name]})
	}
	slices.SortStableFunc(ranked, func(a, b FunctionTime) int { return cmp.Compare(b.Duration, a.Duration) })
	return ranked
}

// maxGoroutines bounds those in a report. A queue for a mutex can have thousands.
const maxGoroutines = 100

// others describes the goroutines that the interval's own started or waited for, by the time waited.
func (h *history) others(waitedFor map[trace.GoID][]span) []Goroutine {
	all := []Goroutine{}
	for id, g := range h.goroutines {
		other := Goroutine{ID: int64(id), Started: g.parent == h.own && h.own != 0}
		for _, s := range waitedFor[id] {
			other.Waited += s.length()
		}
		// net/http starts some of its own, as to notice a client that leaves. A timer's lives for a moment.
		if other.Waited > 0 && (h.programFunction(g) != "" || g.life().within(h.window).length() > other.Waited/2) || other.Started && h.programFunction(g) != "" {
			all = append(all, other)
		}
	}
	slices.SortFunc(all, func(a, b Goroutine) int { return cmp.Or(cmp.Compare(b.Waited, a.Waited), cmp.Compare(a.ID, b.ID)) })
	all = all[:min(len(all), maxGoroutines)]
	for i := range all {
		id := trace.GoID(all[i].ID)
		g, t, spans := h.goroutines[id], h.newTally(), waitedFor[id]
		if slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) }); all[i].Started && len(g.steps) > 0 {
			spans = []span{g.life().within(h.window)}
		}
		t.follow(g, spans...)
		all[i].Timeline = t.timeline()
		if all[i].Parts = t.sorted(); len(all[i].Parts) > 0 {
			all[i].Function = all[i].Parts[0].Function
		}
		all[i].Function = cmp.Or(all[i].Function, functionOf(h.functions(g.root)))
	}
	return all
}

func (g *goroutine) life() span {
	if last := g.steps[len(g.steps)-1]; last.state == trace.GoNotExist {
		return span{g.steps[0].from, last.from}
	}
	return span{g.steps[0].from, 1<<63 - 1}
}

func (r *Report) spentIn(state State) (total time.Duration) {
	for _, p := range r.Parts {
		if p.State == state {
			total += p.Duration
		}
	}
	return total
}

// routeCPU returns what the CPU profiles know of the interval's route, which is all that can be said
// of its CPU time without a trace.
func routeCPU(ctx context.Context, src analysis.Source, in *events.Interval, read *analysis.Outcome) []FunctionTime {
	q := in.Window()
	q.Since = q.Since.Add(-time.Second) // a profile is in the window that holds its start
	q.Kind, q.Type, q.Labels = store.CPU, "cpu/nanoseconds", []store.Matcher{store.LabelIs(conventions.RouteLabel, in.Marker.Name)}
	p, err := src.View.Merge(ctx, q)
	if read.Note(err); p == nil {
		return nil
	}
	byFunction := map[string]time.Duration{}
	for _, s := range p.Samples {
		byFunction[functionOf(render.StackNames(s.Stack))] += time.Duration(s.Values[0])
	}
	return rank(byFunction)
}

func panicStack(m *store.Marker) []string {
	if _, panicked := events.Attr(m, conventions.Panicked); !panicked {
		return nil
	}
	return render.StackNames(m.Stack)
}

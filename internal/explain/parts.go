package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/exp/trace"
)

// A Part is the time that was spent in one state and stack.
type Part struct {
	State    State         `json:"state"`
	Doing    string        `json:"doing"` // the state in words
	Duration time.Duration `json:"duration_ns"`
	Stack    []string      `json:"stack"` // root first
	Function string        `json:"function"`
	// By is the stack of whoever ended the wait or, for a mutex, held it.
	By         []string `json:"by"`
	ByFunction string   `json:"by_function,omitempty"`
	// Assumed marks a wait that had not ended when the trace did, and is taken to have gone on.
	Assumed bool `json:"assumed,omitempty"`
}

// A tally adds up the parts of one goroutine's time.
type tally struct {
	*history
	parts map[partKey]*Part
	// waitedFor has the times at which the goroutine waited for each other one. It is nil where
	// that is of no interest.
	waitedFor map[trace.GoID][]span
	// stretches has the same time as parts, in no order and without what was not traced.
	stretches []stretch
}

type partKey struct {
	activity
	stack, by string
	assumed   bool
}

func (h *history) newTally() *tally { return &tally{history: h, parts: map[partKey]*Part{}} }

// add counts time that has no one place on the timeline, and returns its part. That is nil for no time.
func (t *tally) add(a activity, d time.Duration, stack, by trace.Stack, assumed bool) *Part {
	if d <= 0 {
		return nil
	}
	names, byNames := t.functions(stack), t.functions(by)
	key := partKey{a, strings.Join(names, "\n"), strings.Join(byNames, "\n"), assumed}
	if t.parts[key] == nil {
		t.parts[key] = &Part{
			State: a.state, Doing: a.doing, Stack: names, Function: functionOf(names), By: byNames, ByFunction: functionOf(byNames), Assumed: assumed,
		}
	}
	t.parts[key].Duration += d
	return t.parts[key]
}

// addAt is add for time that has one.
func (t *tally) addAt(a activity, when span, stack, by trace.Stack, assumed bool) *Part {
	p := t.add(a, when.length(), stack, by, assumed)
	if p != nil {
		t.stretches = append(t.stretches, stretch{when, p})
	}
	return p
}

// sorted returns the parts, longest first.
func (t *tally) sorted() []Part {
	parts := make([]Part, 0, len(t.parts))
	for _, p := range t.parts {
		parts = append(parts, *p)
	}
	slices.SortFunc(parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.Doing, b.Doing), slices.Compare(a.Stack, b.Stack), slices.Compare(a.By, b.By))
	})
	return parts
}

// follow adds all of the goroutine's time in the spans, which are in order and apart.
func (t *tally) follow(g *goroutine, spans ...span) {
	type run struct {
		length time.Duration
		stack  trace.Stack
	}
	var runs []run
	var samples []sample
	for _, within := range spans {
		left := within.length()
		for i := max(g.stepAt(within.from), 0); i < len(g.steps) && g.steps[i].from < within.to; i++ {
			s, when := &g.steps[i], g.spanOf(i).within(within)
			switch a := t.activityOf(s); a {
			case untraced:
				continue
			case running:
				stack := s.stack
				if i+1 < len(g.steps) { // where it stopped says more than where it went on from
					stack = cmp.Or(g.steps[i+1].stack, stack)
				}
				runs, t.stretches = append(runs, run{when.length(), stack}), append(t.stretches, stretch{when, anyRunning})
			case runnable:
				paused, stack := t.pausedForGC(when), t.stackBefore(g, s)
				t.addAt(gc, span{when.from, when.from + int64(paused)}, stack, trace.NoStack, false)
				t.addAt(a, span{when.from + int64(paused), when.to}, stack, trace.NoStack, false)
			default:
				t.addWait(a, g, i, when)
			}
			left -= when.length()
		}
		t.add(untraced, left, trace.NoStack, trace.NoStack, false)
		first, _ := slices.BinarySearchFunc(g.samples, within.from, func(s sample, at int64) int { return cmp.Compare(s.at, at) })
		for _, s := range g.samples[first:] {
			if s.at >= within.to {
				break
			}
			samples = append(samples, s)
		}
	}

	// The trace has how long it ran, and the CPU samples have where.
	var ran time.Duration
	for _, r := range runs {
		if ran += r.length; len(samples) == 0 {
			t.add(running, r.length, r.stack, trace.NoStack, false)
		}
	}
	for i, s := range samples {
		share := ran / time.Duration(len(samples)-i)
		t.add(running, share, s.stack, trace.NoStack, false)
		ran -= share
	}
}

func (t *tally) addWait(a activity, g *goroutine, i int, when span) {
	s := &g.steps[i]
	charge := func(wait *step, when span) {
		// The scheduler ends other waits, on whichever goroutine it happens to be.
		if !wait.ended || wait.waker == trace.NoGoroutine || a.state != Lock && a.state != Channel {
			t.addAt(a, when, s.stack, trace.NoStack, false)
			return
		}
		// The last call of a goroutine that WaitGroup.Go started says nothing of what it was for.
		if p := t.addAt(a, when, s.stack, wait.wakerStack, false); p != nil && !isProgram(p.ByFunction) {
			p.ByFunction = cmp.Or(t.programFunction(t.goroutines[wait.waker]), p.ByFunction)
		}
		if t.waitedFor != nil && when.length() > 0 {
			t.waitedFor[wait.waker] = append(t.waitedFor[wait.waker], when)
		}
	}
	if a == mutex {
		t.holders(s, g.spanOf(i).to, when, charge)
	} else {
		charge(s, when)
	}
}

// holders splits the time of a wait for a mutex among those that held it. Whoever ended the wait
// may have been only next in the queue, and have held the mutex for a moment. So if it had been
// waiting too, the time until it got the mutex goes to whoever ended its own wait, and so on.
func (h *history) holders(wait *step, ended int64, when span, charge func(*step, span)) {
	type pending struct {
		wait  *step
		ended int64
		when  span
	}
	for todo := []pending{{wait, ended, when}}; len(todo) > 0; {
		p := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if p.when.length() == 0 {
			continue
		}
		holder, tries := h.triesOf(p.wait, p.ended, p.when.from)
		if len(tries) == 0 {
			charge(p.wait, p.when)
			continue
		}
		to := holder.spanOf(tries[0]).to
		charge(p.wait, p.when.within(span{to, p.ended}))
		for n, i := range tries {
			try := holder.spanOf(i)
			if n == len(tries)-1 {
				try.from = p.when.from
			}
			todo, to = append(todo, pending{&holder.steps[i], try.to, p.when.within(span{try.from, to})}), try.from
		}
	}
}

// triesOf returns the goroutine that ended a wait, and the positions of its own waits for that mutex
// since a time, latest first. A goroutine that is woken may lose the mutex to another, and wait again.
//
// A trace does not say which mutex a wait is for. It is taken to be the same if the function that
// waited for it is among those that unlock it.
func (h *history) triesOf(wait *step, ended, since int64) (holder *goroutine, tries []int) {
	if holder = h.goroutines[wait.waker]; holder == nil || !wait.ended {
		return nil, nil
	}
	unlocking := h.functions(wait.wakerStack)
	for i := holder.stepAt(ended) - 1; i >= 0 && holder.spanOf(i).to > since; i-- {
		s := &holder.steps[i]
		if s.state != trace.GoWaiting || s.reason == "preempted" || s.gc {
			continue
		}
		stack := h.functions(s.stack)
		switch {
		case len(tries) > 0 && !slices.Equal(stack, h.functions(holder.steps[tries[0]].stack)):
			return holder, tries
		case holder.spanOf(i).to < ended && h.activityOf(s) == mutex && slices.Contains(unlocking, functionOf(stack)):
			tries = append(tries, i)
		}
	}
	return holder, tries
}

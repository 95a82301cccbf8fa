package recorder

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"runtime/trace"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/internal/tracefile"
	"github.com/profstore/profstore/store"
)

const (
	tracePollInterval = 100 * time.Millisecond
	// snapshotInterval spaces out the flight recorder's snapshots, each of which looks at every
	// goroutine. A burst of slow requests shares one.
	snapshotInterval = time.Second

	// The flight recorder holds this much more than the threshold, within this many bytes.
	flightMargin = 3 * time.Second
	flightBytes  = 6 << 20
)

// A tracer stores the generations of the execution trace that slow spans touch.
type tracer struct {
	sink  *sink
	spans openSpans

	// Only the tracer's own goroutine uses the rest.
	flight  *trace.FlightRecorder
	paused  pauseNote
	budget  traceBudget
	buffer  bytes.Buffer
	stored  map[uint64]bool // the generations that the flight recorder may still have
	skipped int64
}

func newTracer(s *sink) *tracer {
	t := &tracer{sink: s, spans: openSpans{threshold: s.opts.SlowThreshold}, stored: map[uint64]bool{}}
	t.flight = trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: s.opts.SlowThreshold + flightMargin, MaxBytes: flightBytes})
	t.start()
	return t
}

// start takes the process's one flight recorder, if it is free.
func (t *tracer) start() {
	if t.flight.Enabled() {
		return
	}
	var reason string
	if err := t.flight.Start(); err != nil {
		if reason = conventions.FlightRecorderTaken; t.paused.reason == "" {
			t.sink.report(fmt.Errorf("slow requests are not being traced: %s: %w", reason, err))
		}
	}
	t.paused.set(t.sink, reason)
}

func (t *tracer) run(ctx context.Context) {
	defer t.flight.Stop()
	var session *store.Session
	var last time.Time
	for stopping := false; !stopping; {
		if now := t.sink.current.Load(); now.session != session { // at first, and in a new store
			session = now.session
			t.budget.load(ctx, now)
			t.writeSkipped()
		}
		stopping = sys.Sleep(ctx, tracePollInterval) != nil
		if time.Since(last) < snapshotInterval && !stopping {
			continue
		}
		if slow := t.spans.takeSlow(); len(slow) > 0 {
			last = time.Now()
			t.keep(slow)
		} else {
			t.buffer = bytes.Buffer{}
		}
		t.start()
	}
}

// keep stores what the flight recorder has of the spans, and counts those that it could not serve.
func (t *tracer) keep(slow []slowSpan) {
	traces := t.snapshot()
	if limits, err := t.sink.current.Load().store.Limits(); err == nil {
		t.budget.maxBytes = limits.MaxBytes
	}
	before := t.skipped
	for _, s := range slow {
		s.priority = t.budget.isRecord(s.name, s.end.Sub(s.start)) || s.priority
		whole := len(traces) > 0 && (s.seen || !s.start.Before(traces[0].Start))
		for i := range traces {
			if g := &traces[i]; !t.stored[g.Number] && !g.Start.After(s.end) && !g.end.Before(s.start) {
				whole = t.store(g, s.priority) && whole
			}
		}
		if s.seen = true; !whole && !s.skipped {
			s.skipped = true
			t.skipped++
		}
	}
	if t.skipped != before {
		t.writeSkipped()
	}
}

type generation struct {
	tracefile.Generation
	end    time.Time
	failed bool
}

// snapshot returns the generations up to now. They are valid until the next call.
func (t *tracer) snapshot() []generation {
	if !t.flight.Enabled() {
		return nil
	}
	t.buffer.Reset()
	now := time.Now()
	_, err := t.flight.WriteTo(&t.buffer)
	var split []tracefile.Generation
	if err == nil {
		split, err = tracefile.Split(t.buffer.Bytes())
	}
	if err != nil {
		t.sink.report(fmt.Errorf("read the flight recorder: %w", err))
	}
	all := make([]generation, len(split))
	for i, g := range slices.Backward(split) {
		all[i] = generation{Generation: g, end: slices.MaxFunc([]time.Time{g.Start, now}, time.Time.Compare)}
		now = g.Start
	}
	maps.DeleteFunc(t.stored, func(number uint64, _ bool) bool { return len(all) > 0 && number < all[0].Number })
	return all
}

func (t *tracer) store(g *generation, priority bool) bool {
	if g.failed || !t.budget.allows(len(g.Batches), priority) {
		return false
	}
	g.failed = !t.sink.write(func(s *store.Session) error {
		size, err := s.WriteTrace(store.Trace{Start: g.Start, End: g.end, Data: g.File(t.buffer.Bytes())})
		t.budget.spend(time.Now(), size)
		return err
	})
	t.stored[g.Number] = !g.failed
	return !g.failed
}

var skippedCounter = &store.Counter{
	Name: conventions.TracesSkipped, Unit: "count", Category: "Recorder", Description: "slow requests and spans whose trace was not kept whole",
}

func (t *tracer) writeSkipped() { t.sink.writeCounter(skippedCounter, t.skipped) }

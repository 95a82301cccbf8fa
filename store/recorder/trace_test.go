package recorder_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"os/exec"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/internal/tracefile"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

const threshold = 20 * time.Millisecond

// slowSpan returns the ID of a span that reached the threshold.
func slowSpan(name string) string {
	span := recorder.Begin(nil, name)
	defer span.End()
	time.Sleep(threshold)
	return span.ID()
}

// areTraced reports whether the stored traces have the starts of the spans, which log their IDs.
func areTraced(t *testing.T, st *store.Store, ids ...string) bool {
	traces := collect(t, st.Traces(t.Context(), store.Query{}))
	return !slices.ContainsFunc(ids, func(id string) bool {
		return !slices.ContainsFunc(traces, func(stored store.Trace) bool { return bytes.Contains(stored.Data, []byte(id)) })
	})
}

func TestSlowSpansAreTracedAndABurstSharesAWindow(t *testing.T) {
	_, st := start(t, &recorder.Options{Trace: true, SlowThreshold: threshold})
	open := recorder.Begin(nil, "still running")
	eventually(t, "the trace of an open span", func() bool { return areTraced(t, st, open.ID()) })
	open.End()

	ids := make([]string, 200)
	var burst sync.WaitGroup
	for i := range ids {
		burst.Go(func() { ids[i] = slowSpan("burst") })
	}
	burst.Wait()
	for range 5 {
		ids = append(ids, slowSpan("in a row"))
	}
	eventually(t, "the traces of them all", func() bool { return areTraced(t, st, ids...) })
	stored := map[uint64]bool{}
	for _, each := range collect(t, st.Traces(t.Context(), store.Query{})) {
		generations, err := tracefile.Split(each.Data)
		if check(t, err); len(generations) != 1 || stored[generations[0].Number] {
			t.Fatalf("a trace has %d generations, or repeats one of %v", len(generations), stored)
		}
		stored[generations[0].Number] = true
	}
}

func TestQuickSpansLeaveNoTrace(t *testing.T) {
	rec, st := start(t, &recorder.Options{Trace: true, SlowThreshold: time.Hour})
	slowSpan("quick")
	if check(t, rec.Stop()); len(collect(t, st.TraceInfos(t.Context(), store.Query{}))) > 0 {
		t.Error("a trace was stored")
	}
}

func TestTracesKeepToTheirShareAndTheRestIsCounted(t *testing.T) {
	const budget = 2 << 20
	rec, st := start(t, &recorder.Options{Trace: true, SlowThreshold: threshold, Store: store.Options{MaxBytes: budget}})
	span := recorder.Begin(nil, "noisy")
	for range budget / 16 / 8 {
		trace.Log(context.Background(), "noise", rand.Text())
	}
	time.Sleep(threshold)
	span.End()
	check(t, rec.Stop())
	var size int64
	for _, info := range collect(t, st.TraceInfos(t.Context(), store.Query{})) {
		size += info.Bytes
	}
	skipped := collect(t, st.Counters(t.Context(), store.Query{Type: conventions.TracesSkipped}))
	if size > budget/16 || skipped[len(skipped)-1].Value != 1 {
		t.Errorf("traces take %d bytes, and the counter is %+v", size, skipped)
	}
}

func TestTraceWorksBesideTheProgramsOwn(t *testing.T) {
	if trace.IsEnabled() {
		t.Skip("the test itself is being traced")
	}
	rec, st := start(t, &recorder.Options{Trace: true, SlowThreshold: threshold})
	var own bytes.Buffer
	check(t, trace.Start(&own))
	during := slowSpan("during")
	trace.Stop()
	after := slowSpan("after")
	if check(t, rec.Stop()); !areTraced(t, st, during, after) || !bytes.Contains(own.Bytes(), []byte(during)) {
		t.Error("a trace lacks a span")
	}
}

func TestTraceSaysWhenTheFlightRecorderIsTaken(t *testing.T) {
	own := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
	check(t, own.Start())
	told := make(chan error, 10)
	rec, st := start(t, &recorder.Options{Trace: true, SlowThreshold: threshold, OnError: func(err error) { told <- err }})
	if err := <-told; !strings.Contains(err.Error(), conventions.FlightRecorderTaken) {
		t.Errorf("it said %v", err)
	}
	own.Stop()
	eventually(t, "the end of the pause", func() bool {
		return slices.ContainsFunc(collect(t, st.Pauses(t.Context(), store.Query{})), func(p store.Pause) bool {
			return p.Reason == conventions.FlightRecorderTaken && !p.End.IsZero()
		})
	})
	id := slowSpan("later")
	if check(t, rec.Stop()); !areTraced(t, st, id) {
		t.Error("the recorder did not take over")
	}
}

func TestTheRecorderLinksNoTraceParser(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "list", "-deps", ".").Output()
	check(t, err)
	if packages := strings.Fields(string(out)); !slices.Contains(packages, "runtime/trace") || slices.Contains(packages, "golang.org/x/exp/trace") {
		t.Errorf("it links %v", packages)
	}
}

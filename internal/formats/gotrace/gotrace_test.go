package gotrace_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/gotrace"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/internal/tracefile"
)

//go:norace
//go:noinline
func burn() (x uint64) {
	for range 1_000_000 {
		x = x*6364136223846793005 + 1
	}
	return x
}

// recorded is a trace of this process, with a generation for each of two tasks.
var recorded = sync.OnceValues(func() ([]byte, error) {
	flight := trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: time.Hour})
	if err := flight.Start(); err != nil {
		return nil, err
	}
	defer flight.Stop()
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		return nil, err
	}
	defer pprof.StopCPUProfile()
	ctx, first := trace.NewTask(context.Background(), "first")
	trace.WithRegion(ctx, "burning", func() {
		trace.Log(ctx, "note", "hello")
		for began, rounds := testenv.CPUTime(), 0; testenv.CPUTime()-began < 100*time.Millisecond && rounds < 1000; rounds++ {
			runtime.KeepAlive(burn())
		}
	})
	first.End()
	if _, err := flight.WriteTo(io.Discard); err != nil {
		return nil, err
	}
	trace.NewTask(ctx, "second")
	var file bytes.Buffer
	_, err := flight.WriteTo(&file)
	return file.Bytes(), err
})

func parse(t *testing.T, change func([]byte) []byte) (c formats.Content, described string, err error) {
	t.Helper()
	data, err := recorded()
	if err != nil {
		t.Fatal(err)
	}
	c, err = gotrace.Parse(change(slices.Clone(data)), formats.Source{})
	for _, m := range c.Timeline.Markers {
		described += fmt.Sprintf("%s %s %v; ", m.Type.Name(), m.Name, m.Phase)
	}
	return c, described, err
}

const firstTask = "Log note instant; Region burning interval; Task first interval; "

func TestTasksRegionsLogsAndSamplesAreRead(t *testing.T) {
	began := time.Now()
	c, got, err := parse(t, slices.Clone)
	if err != nil || got != firstTask+"Task second start; " || len(c.Warnings) > 0 || len(c.Timeline.Traces) < 2 {
		t.Fatalf("got %s in %d traces, with %v and %v", got, len(c.Timeline.Traces), c.Warnings, err)
	}
	if at := c.Timeline.Markers[0].Start; at.Before(began.Add(-time.Hour)) || at.After(time.Now()) {
		t.Errorf("the log line is from %v", at)
	}
	var burning int64
	for _, s := range c.Timeline.Samples {
		if s.Stack != nil && strings.HasSuffix(s.Stack.Frame.Lines[0].Function, ".burn") {
			burning += s.Values[1]
		}
	}
	if burning < int64(30*time.Millisecond) {
		t.Errorf("it burnt %v", time.Duration(burning))
	}
}

func TestATruncatedTraceGivesItsWholeGenerations(t *testing.T) {
	for _, cut := range []int{1, 2, 100} {
		c, got, err := parse(t, func(data []byte) []byte { return data[:len(data)-cut] })
		if err != nil || !strings.HasPrefix(got, firstTask) || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "cut short") {
			t.Errorf("less %d bytes: got %s, with %v and %v", cut, got, c.Warnings, err)
		}
	}
	for _, size := range []int{14, 16, 40} {
		if _, _, err := parse(t, func(data []byte) []byte { return data[:size] }); err == nil || !strings.Contains(err.Error(), "no whole generation") {
			t.Errorf("%d bytes gave %v", size, err)
		}
	}
}

func TestAnUnknownVersionIsRefusedByName(t *testing.T) {
	for _, version := range []string{"go 1.99 trace\x00\x00\x00", "go 1.5 trace\x00\x00\x00\x00"} {
		_, _, err := parse(t, func(data []byte) []byte { return append([]byte(version), data[tracefile.HeaderSize:]...) })
		if err == nil || !strings.Contains(err.Error(), "from Go "+strings.Fields(version)[1]+",") {
			t.Errorf("got %v", err)
		}
	}
}

func TestDamageGivesAnErrorOrATrace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		c, _, err := parse(t, func(data []byte) []byte {
			data[tracefile.HeaderSize+random.IntN(len(data)-tracefile.HeaderSize)] = byte(random.Uint32())
			return data
		})
		if err == nil && len(c.Timeline.Traces) == 0 {
			t.Fatal("there is neither an error nor a trace")
		}
	}
}

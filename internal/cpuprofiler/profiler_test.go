package cpuprofiler

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/pprofconv"
	"github.com/profstore/profstore/store"
)

// Each has one line, so that nearly all samples have the same stack.

//go:norace
func inlined(x uint64) uint64 { return x / (x%7 + 1) * 6364136223846793005 % (x | 1<<40) }

//go:norace
//go:noinline
func generic[N ~uint64](x N) N {
	for range 1_000_000 {
		x = N(inlined(uint64(x) + 1))
	}
	return x
}

func work() {
	pprof.Do(context.Background(), pprof.Labels("job", "test"), func(context.Context) {
		for began := processCPUTime(); processCPUTime()-began < 300*time.Millisecond; {
			runtime.KeepAlive(generic(uint64(1)))
		}
	})
}

// commonest spells the stack that most samples in an inlined call have, from work inwards.
func commonest(samples []store.Sample) (best string) {
	counts := map[string]int64{}
	for _, s := range samples {
		if s.Stack == nil || len(s.Stack.Frame.Lines) < 2 { // the loop around the inlined call gets many on some processors
			continue
		}
		text := fmt.Sprint(s.Labels)
		for call := s.Stack; call != nil && !strings.Contains(text, ".work "); call = call.Caller {
			text += fmt.Sprintf("\n%v in %+v", call.Frame.Lines, call.Frame.Mapping)
		}
		if counts[text] += s.Values[0]; counts[text] > counts[best] {
			best = text
		}
	}
	return best
}

func TestSamplesAreThoseThatPprofMakes(t *testing.T) {
	p := New(false)
	if err := p.TurnOn(); err != nil {
		t.Fatal(err)
	}
	work()
	p.TurnOff()

	var file bytes.Buffer
	if err := pprof.StartCPUProfile(&file); err != nil {
		t.Fatal(err)
	}
	work()
	pprof.StopCPUProfile()
	theirs, err := profile.Parse(&file)
	if err != nil {
		t.Fatal(err)
	}
	var want []store.Sample
	_, frames := pprofconv.Header(theirs)
	for _, s := range theirs.Sample {
		var stack *store.Stack
		for _, l := range slices.Backward(s.Location) {
			stack = &store.Stack{Frame: &frames[slices.Index(theirs.Location, l)], Caller: stack}
		}
		want = append(want, store.Sample{Stack: stack, Values: s.Value, Labels: pprofconv.Labels(s)})
	}
	if got, want := commonest(p.Next().Samples), commonest(want); got != want || !strings.Contains(got, "generic[go.shape") {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestAProgramCanStopTheProfilerAndStartItsOwn(t *testing.T) {
	p := New(false)
	if err := p.TurnOn(); err != nil {
		t.Fatal(err)
	}
	stopped := make(chan struct{})
	go func() {
		pprof.StopCPUProfile()
		close(stopped)
	}()
	for p.On() {
		p.Next()
		p.Poll()
		runtime.Gosched()
	}
	<-stopped
	var file bytes.Buffer
	if err := pprof.StartCPUProfile(&file); err != nil || p.TurnOn() == nil {
		t.Fatalf("the program did not get the profiler to itself: %v", err)
	}
	work()
	pprof.StopCPUProfile()
	if theirs, err := profile.Parse(&file); err != nil || len(theirs.Sample) == 0 {
		t.Errorf("its profile is %v (%v)", theirs, err)
	}
}

func TestMissingTimeIsSpreadOverTypicalSamples(t *testing.T) {
	a, b := store.NewStack(store.NewFrame("a")), store.NewStack(store.NewFrame("b"))
	sampled := []store.Sample{{Stack: a, Values: []int64{30, 300e6}}, {Stack: b, Values: []int64{10, 100e6}}}
	for _, c := range []struct {
		counted time.Duration
		typical bool
		want    string
	}{
		{420 * time.Millisecond, true, ""},
		{800 * time.Millisecond, true, "[a] 300ms;[b] 100ms;"},
		{800 * time.Millisecond, false, "[[not sampled]] 400ms;"},
	} {
		var got string
		for _, s := range new(shortfall).addMissing(slices.Clone(sampled), c.counted, func() bool { return c.typical }) {
			if slices.Contains(s.Labels, estimated) {
				got += fmt.Sprint(s.Stack.Frame.Names(), " ", time.Duration(s.Values[1]), ";")
			}
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestSmallShortfallsAddUp(t *testing.T) {
	work := store.NewStack(store.NewFrame("work"))
	for _, c := range []struct {
		name        string
		counted     time.Duration
		samples     []int64 // of each profile, in turn
		least, most time.Duration
	}{
		{"mostly idle", 30 * time.Millisecond, []int64{2, 1, 3}, 2700 * time.Millisecond, 3 * time.Second},
		{"off by chance", 30 * time.Millisecond, []int64{2, 4, 1, 5}, 0, 0},
		{"busy, and a little short", time.Second, []int64{98}, 0, 0},
	} {
		var owed shortfall
		var added time.Duration
		for i := range 300 {
			n := c.samples[i%len(c.samples)]
			for _, s := range owed.addMissing([]store.Sample{{Stack: work, Values: []int64{n, n * int64(period)}}}, c.counted, func() bool { return true })[1:] {
				if added += time.Duration(s.Values[1]); s.Stack != notSampled {
					t.Fatalf("%s: time is added to %v", c.name, s.Stack.Frame.Names())
				}
			}
		}
		if added < c.least || added > c.most {
			t.Errorf("%s: %v is added", c.name, added)
		}
	}
}

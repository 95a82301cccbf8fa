package postmortem_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestAnEvictedCrashStillHasItsPostmortem(t *testing.T) {
	f := newFixture(t)
	now := time.Now()
	f.work(now.Add(-2*time.Second), "main.busy", 7)
	check(t, errors.Join(
		f.WriteMarker(store.Marker{Name: "the last request", Phase: markers.Start, Start: now}),
		f.WriteCrashReport(store.CrashReport{Text: "panic: boom\n\ngoroutine 1 [running]:\nmain.fail()\n\t/src/main.go:7 +0x1\n"}),
		f.SetExit(&store.Exit{Code: 2}), f.Close(),
	))
	f.flood()
	r, shown := f.postmortem()
	if !r.Kept || r.Crash.Function != "main.fail" || r.CPU.Functions[0].Name != "main.busy" || r.Goroutines.Last() != 7 {
		t.Errorf("got:\n%s", shown)
	}
	for _, want := range []string{"It panicked", "what its summary keeps", "main.go:7", "in main.busy", "the last request"} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is missing from:\n%s", want, shown)
		}
	}
}

func TestAnEvictedCrashChargesLibrariesAndTheRecorderAsAnyOther(t *testing.T) {
	f := newFixture(t)
	calls := func(caller, callee string, value int64) store.Sample {
		return store.Sample{Stack: store.NewStack(store.NewFrame(caller), store.NewFrame(callee)), Values: []int64{value}}
	}
	_, err := f.WriteProfile(&store.Profile{
		Kind: store.CPU, Time: time.Now(), Duration: time.Second, Types: []store.ValueType{cpuTime},
		Samples: []store.Sample{calls("main.rank", "sort.Slice", 3), calls("github.com/profstore/profstore/store/recorder.rotate", "runtime.memmove", 5)},
	})
	check(t, errors.Join(err, f.SetExit(&store.Exit{Code: 2}), f.Close()))
	f.flood()
	if r, shown := f.postmortem(); !r.Kept || len(r.CPU.Functions) != 1 || r.CPU.Functions[0].Name != "main.rank" || r.CPU.Recorder != 5 {
		t.Errorf("got:\n%s", shown)
	}
}

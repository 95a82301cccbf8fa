package recorder_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

// inChild runs the test again in a process of its own, where it returns true.
func inChild(t *testing.T) bool {
	t.Helper()
	const variable = "RECORDER_TEST_CHILD"
	if os.Getenv(variable) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1", "TMPDIR="+t.TempDir())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	return false
}

//go:norace
func unitOfWork() (x uint64) {
	for range 800_000 {
		x = x*6364136223846793005 + 1
	}
	return x
}

//go:noinline
func threeParts() uint64 { return unitOfWork() }

//go:noinline
func onePart() uint64 { return unitOfWork() }

func TestAllCPUTimeIsSampledHoweverManyGoroutinesAreBusy(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, busy := range []int{2, 32, 200} {
		t.Run(fmt.Sprint(busy), func(t *testing.T) {
			rec, st := start(t, &recorder.Options{CPUInterval: 500 * time.Millisecond})
			began, wall := testenv.CPUTime(), time.Now()
			const burst = 400 // units, which is about 200 ms on two cores
			var next atomic.Int64
			var wg sync.WaitGroup
			for range busy {
				wg.Go(func() {
					for n := next.Add(1); n <= 8*burst; n = next.Add(1) {
						runtime.KeepAlive([]func() uint64{threeParts, onePart, threeParts, threeParts}[n/burst%4]())
					}
				})
			}
			wg.Wait()
			rec.Pause()
			counted := float64(testenv.CPUTime() - began)
			p, err := st.Merge(t.Context(), store.Query{Kind: store.CPU})
			check(t, err)
			var sampled, stored float64
			for _, s := range p.Samples {
				sampled, stored = sampled+float64(s.Values[0]*p.Period), stored+float64(s.Values[1])
			}
			cpu := store.Query{Kind: store.CPU}
			three, one := float64(spentIn(t, st, cpu, "threeParts")), float64(spentIn(t, st, cpu, "onePart"))
			t.Logf("of %v, %.1f%% is stored and %.1f%% sampled; the split is %.1f%%", time.Duration(counted), 100*stored/counted, 100*sampled/counted, 100*three/(three+one))
			// The kernel looks at a thread's timer only on a tick, so it loses samples of one that shares its core.
			least, slack := 0.9, 0.05
			if counted < 1.5*float64(time.Since(wall)) {
				least, slack = 0.6, 0.15
			}
			if math.Abs(stored/counted-1) > 0.05 || sampled/counted < least || math.Abs(three/(three+one)-0.75) > slack {
				t.Fail()
			}
		})
	}
}

func TestCPUTimeDuringAPauseIsStoredAsNotSampled(t *testing.T) {
	rec, st := start(t, nil)
	rec.Pause()
	const spent = 200 * time.Millisecond
	for began := testenv.CPUTime(); testenv.CPUTime()-began < spent; {
		runtime.KeepAlive(onePart())
	}
	rec.Resume()
	tree, err := st.CallTree(t.Context(), store.Query{Kind: store.CPU, Labels: []store.Matcher{store.LabelIs("cpu_time", "estimated")}})
	if check(t, err); tree.Total < int64(spent) || len(tree.Calls) != 1 || tree.Sites[tree.Calls[0].Site].Function != "[not sampled]" {
		t.Errorf("got %+v", tree)
	}
}

func TestAProgramSurvivesExec(t *testing.T) {
	if os.Getenv("RECORDER_TEST_CHILD") == "" {
		testenv.Program(t, "sh")
	}
	if inChild(t) {
		_, st := start(t, &recorder.Options{CPUInterval: 20 * time.Millisecond})
		waitForTicks(t, st, 2)
		t.Fatal(syscall.Exec(testenv.Program(t, "sh"), []string{"sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"}, nil))
	}
}

func TestALimitOnFileSizeOnlyMakesChunksSmaller(t *testing.T) {
	if !inChild(t) {
		return
	}
	const limit, count = 200 << 10, 1000
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}))
	failures := make(chan error, 10)
	rec, st := start(t, &recorder.Options{OnError: func(err error) { failures <- err }})
	recorder.Mark(nil, "too large", markers.String("text", strings.Repeat("x", limit)))
	for range count {
		recorder.Mark(nil, "filler", markers.String("text", strings.Repeat("x", 1000)))
	}
	if got, err := len(collect(t, st.Markers(t.Context(), store.Query{}))), <-failures; got != count || rec.Dropped() != 1 || !errors.Is(err, syscall.EFBIG) {
		t.Errorf("%d markers are stored, and %d dropped for %v", got, rec.Dropped(), err)
	}
}

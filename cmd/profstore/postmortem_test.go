package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/recorder"
)

const doomedLimit = 256 << 20

// doomedService records itself, and dies in the way that its second argument names.
func doomedService() {
	rec, err := recorder.Start(os.Args[1], &recorder.Options{Name: "doomed", MemoryLimit: doomedLimit})
	if err != nil {
		panic(err)
	}
	defer func() { _ = rec.Stop() }()
	slog.New(recorder.LogHandler(nil)).Error("about to die \x1b[2J", "how", os.Args[2])
	recorder.Begin(nil, "the last request")
	switch os.Args[2] {
	case "spin":
		spinForever()
	case "paused":
		rec.Pause()
		for began := testenv.CPUTime(); testenv.CPUTime()-began < 200*time.Millisecond; { //nolint:revive // it is to use CPU time
		}
		rec.Resume()
		return
	case "recorder.Exit":
		recorder.Exit(3)
	case "Stop, then os.Exit":
		_ = rec.Stop()
		fallthrough
	case "os.Exit":
		os.Exit(3) //nolint:gocritic // it is meant to skip Stop
	case "goroutine":
		go writeToNilMap()
	case "main":
		writeToNilMap()
	case "overflow":
		debug.SetMaxStack(1 << 20)
		fmt.Println(recurseForever(0))
	case "rlimit":
		testenv.LimitData(doomedLimit)
		leakForever()
	case "leak":
		leakForever()
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// spinForever prints the number of each marker that it has committed, and the CPU time so far.
func spinForever() {
	for n, x := 1, uint64(1); ; n++ {
		for range 5_000_000 {
			x = x*6364136223846793005 + 1
		}
		recorder.Mark(nil, "tick", markers.Uint("x", x))
		fmt.Println(n, int64(testenv.CPUTime()))
	}
}

//go:noinline
func writeToNilMap() {
	var prices map[string]int
	if len(os.Args) == 0 {
		prices = map[string]int{}
	}
	prices["tea"] = 1
}

func recurseForever(n int) int {
	if n < 0 {
		return 0
	}
	return recurseForever(n+1) + 1
}

var leaked [][]byte

// leakForever prints how much it holds.
func leakForever() {
	for {
		block := make([]byte, 1<<20)
		for i := 0; i < len(block); i += 4096 {
			block[i] = 1
		}
		leaked = append(leaked, block)
		fmt.Println(len(leaked) << 20)
		time.Sleep(5 * time.Millisecond)
	}
}

type postmortemAnswer struct {
	Cause      string
	Crash      struct{ Function, Message string }
	CPU, Heap  topAnswer
	Unfinished []struct{ Name string }
}

// postmortem returns both forms of the answer, having checked what every one must have.
func (u user) postmortem() (answer postmortemAnswer, shown string) {
	u.Helper()
	answer = ask[postmortemAnswer](u, "postmortem")
	shown, _ = u.run("postmortem")
	if !strings.Contains(shown, `about to die \x1b[2J`) || len(answer.Unfinished) != 1 || answer.Unfinished[0].Name != "the last request" {
		u.Errorf("the log line or the open interval is missing from:\n%s", shown)
	}
	return answer, shown
}

func wantNamed(t *testing.T, shown, got, want string) {
	t.Helper()
	if !strings.HasSuffix(got, "."+want) || !strings.Contains(shown, "."+want) {
		t.Errorf("%s is named, and not %s, in:\n%s", got, want, shown)
	}
}

func first(top topAnswer) string {
	if len(top.Functions) == 0 {
		return "nothing"
	}
	return top.Functions[0].Name
}

func TestPostmortemNamesTheFunctionThatCrashed(t *testing.T) {
	t.Parallel()
	for how, want := range map[string]struct{ cause, function, says string }{
		"goroutine": {"panic", "writeToNilMap", "assignment to entry in nil map"},
		"main":      {"panic", "writeToNilMap", "assignment to entry in nil map"}, // a deferred Stop runs first
		"overflow":  {"fatal_error", "recurseForever", "stack overflow"},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			doomed := u.command("doomed", u.store(), how)
			_, out := started(t, doomed)
			out.Scan() // until it dies
			kill(doomed)
			for range 2 { // from its file, and then from a chunk
				answer, shown := u.postmortem()
				if wantNamed(t, shown, answer.Crash.Function, want.function); answer.Cause != want.cause || !strings.Contains(shown, want.says) {
					t.Errorf("the cause is %s in:\n%s", answer.Cause, shown)
				}
				u.run("config", "--max-size", "1GiB")
			}
			if whole, _ := u.run("postmortem", "--report"); !strings.Contains(whole, "\n\t") {
				t.Errorf("the report is:\n%s", whole)
			}
		})
	}
}

func TestSIGKILLLosesNoMarkerAndAboutASecondOfCPU(t *testing.T) {
	if testenv.CPUTime() == 0 {
		testenv.Missing(t, "getrusage")
	}
	t.Parallel()
	u := newUser(t)
	doomed := u.command("doomed", u.store(), "spin")
	_, out := started(t, doomed)
	killAt := time.Duration(testenv.Rounds(2900, 1900)) * time.Millisecond // on an idle machine, just before a profile ends
	var acknowledged int
	var spent time.Duration
	for out.Scan() {
		_, err := fmt.Sscan(out.Text(), &acknowledged, &spent)
		if check(t, err); spent > killAt {
			_ = doomed.Process.Kill() // what it has printed is still read
		}
	}
	kill(doomed)
	answer, shown := u.postmortem()
	if wantNamed(t, shown, first(answer.CPU), "spinForever"); answer.Cause != "unknown" || strings.Contains(shown, "suggests") {
		t.Errorf("it claims to know the cause:\n%s", shown)
	}
	if stored := ask[struct{ Count int }](u, "markers", "--marker", "tick", "--summary").Count; stored < acknowledged {
		t.Errorf("%d markers of %d are stored", stored, acknowledged)
	}
	lost := spent - time.Duration(u.top().Total)
	if t.Logf("lost %v of %v", lost, spent); lost > 1300*time.Millisecond {
		t.Error("that is more than about a second")
	}
}

func TestPostmortemNamesALeakThatWasKilledAtItsLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector's own memory would count")
	}
	u := newUser(t)
	doomed := u.command("doomed", u.store(), "leak")
	_, out := started(t, doomed)
	for out.Scan() { // this loop plays the OOM killer
		if held, _ := strconv.Atoi(out.Text()); held >= doomedLimit {
			break
		}
	}
	kill(doomed)
	answer, shown := u.postmortem()
	if wantNamed(t, shown, first(answer.Heap), "leakForever"); answer.Cause != "unknown" || !strings.Contains(shown, "suggests an OOM kill") {
		t.Errorf("got:\n%s", shown)
	}
	if u.top("--kind", "goroutine").Total == 0 {
		t.Error("no goroutine profile was taken")
	}
}

func TestPostmortemNamesALeakThatRanIntoAKernelLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector's own memory would count")
	} else if runtime.GOOS != "linux" {
		testenv.Missing(t, "Linux's RLIMIT_DATA")
	}
	u := newUser(t)
	doomed := u.command("doomed", u.store(), "rlimit")
	for _, out := started(t, doomed); out.Scan(); {
		if held, _ := strconv.Atoi(out.Text()); held > 2*doomedLimit {
			t.Fatal("the limit does not hold")
		}
	}
	kill(doomed)
	answer, shown := u.postmortem()
	wantNamed(t, shown, first(answer.Heap), "leakForever")
}

func TestAnswersSayHowMuchCPUTimeWasSampled(t *testing.T) {
	if testenv.CPUTime() == 0 {
		testenv.Missing(t, "getrusage")
	}
	t.Parallel()
	u := newUser(t)
	check(t, u.command("doomed", u.store(), "paused").Run())
	for _, command := range []string{"top", "postmortem"} {
		shown, said := u.run(command, "--session", "last")
		if !strings.Contains(shown+said, "% of this CPU time was sampled") || strings.Contains(shown, "[not sampled]") != (command == "top") {
			t.Errorf("%s printed:\n%s%s", command, said, shown)
		}
	}
	if got := ask[struct {
		CPU struct{ Total, Estimated time.Duration }
	}](u, "postmortem", "--session", "last").CPU; got.Estimated < 200*time.Millisecond || got.Estimated > got.Total {
		t.Errorf("got %+v", got)
	}
}

func TestPostmortemSaysWhenNothingCrashed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("import", "testdata/profiles/cpu.pb.gz", "testdata/profiles/heap.pb.gz")
	if shown, said := u.run("postmortem"); shown != "" || !strings.Contains(said, "No crashed session") || strings.Contains(said, "Nothing matches") {
		t.Errorf("got %q and %q", shown, said)
	}
	if shown, _ := u.run("postmortem", "--session", "last"); !strings.Contains(shown, "Its input ended") || !strings.Contains(shown, "Heap in use") {
		t.Errorf("got:\n%s", shown)
	}
}

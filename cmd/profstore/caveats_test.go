package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

const benchmarkSource = `package bench

import "testing"

var sink uint64

func BenchmarkWork(b *testing.B) {
	for b.Loop() {
		work()
	}
}

//go:noinline
func work() {
	x := sink
	for range SIZE {
		x = x*x + 1
	}
	sink = x
}
`

func TestDocumentedGateFailsASlowerBenchmark(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "go")
	shell, u := testenv.Program(t, "sh"), newUser(t)
	manual, err := os.ReadFile("../../docs/queries.md")
	check(t, err)
	recipe := regexp.MustCompile("(?s)### Gating a benchmark.*?```sh\r?\n(.*?)```").FindSubmatch(manual)[1]
	for side, size := range map[string]string{"base": "700_000", "head": "2_100_000"} { // about a second, and three
		check(t, os.Mkdir(filepath.Join(u.home, side), 0o700))
		check(t, os.WriteFile(filepath.Join(u.home, side, "go.mod"), []byte("module bench\n\ngo 1.24\n"), 0o600))
		check(t, os.WriteFile(filepath.Join(u.home, side, "work_test.go"), []byte(strings.Replace(benchmarkSource, "SIZE", size, 1)), 0o600))
	}
	cmd := exec.CommandContext(t.Context(), shell, "-ec", string(recipe))
	cmd.Dir, cmd.Env = u.home, append(os.Environ(), "GOFLAGS=", "GOWORK=off") // with the user's build cache
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "over the limit of 10%") || strings.Contains(string(out), "warning") {
		t.Errorf("the gate ended with %v:\n%s", err, out)
	}
	_, warnings := u.run("diff", "--store", filepath.Join(u.home, "gate"), "--name", "head", "--base-name", "base")
	if !strings.Contains(warnings, "a benchmark that runs for a fixed time") {
		t.Errorf("normalised by duration, diff warned of %q", warnings)
	}
}

func TestPostmortemOfAStreamSaysOnlyThatItsInputEnded(t *testing.T) {
	t.Parallel()
	const line = `{"record":"marker","name":"job"}` + "\n"
	for input, want := range map[string]string{
		line + line:      "Whether its producer finished or was killed is not known",
		line + line[:20]: "Its input ended in the middle of a line",
	} {
		u := newUser(t)
		cmd := u.command("profstore", "import", "-")
		cmd.Stdin = strings.NewReader(input)
		if out, err := cmd.CombinedOutput(); (err == nil) != strings.HasSuffix(input, "\n") {
			t.Errorf("the import ended with %v: %s", err, out)
		}
		if shown, _ := u.run("postmortem", "--status", "closed"); !strings.Contains(shown, want) || !strings.Contains(shown, "job") {
			t.Errorf("want %q in:\n%s", want, shown)
		}
	}
}

func TestSummaryOfCountersKeepsItsOrderAfterTheClockStepsBack(t *testing.T) {
	t.Parallel()
	for imported, want := range map[bool]string{false: `"first":1,"last":2`, true: `"first":2,"last":1`} { // files come in any order
		u := newUser(t)
		st, err := store.Open(u.store(), nil)
		check(t, err)
		s, err := st.StartSession(store.SessionOptions{Imported: imported})
		check(t, err)
		for hours := 1; hours <= 2; hours++ {
			check(t, s.WriteCounter(store.CounterValue{Counter: &store.Counter{Name: "n"}, Time: time.Now().Add(-time.Duration(hours) * time.Hour), Value: float64(hours)}))
		}
		check(t, st.Close())
		if got, _ := u.run("counters", "--summary", "--json"); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestExportSaysThatItLeavesOutACrashReport(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := u.command("doomed", u.store(), "main").Run(); err == nil {
		t.Fatal("it did not crash")
	}
	for _, format := range []string{"jsonl", "firefox"} {
		if _, warnings := u.run("export", "--format", format); !strings.Contains(warnings, "leaves out crash reports; `profstore postmortem --session 1 --report`") {
			t.Errorf("%s warned of %q", format, warnings)
		}
	}
}

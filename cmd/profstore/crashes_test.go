package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
)

const crasherSource = "testdata/crasher/main.go"

// buildCrasher builds the program with so many more lines at its top.
func buildCrasher(t *testing.T, shift int) string {
	t.Helper()
	source, err := os.ReadFile(crasherSource)
	check(t, err)
	dir := t.TempDir()
	edited, overlay, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "crasher.exe")
	check(t, os.WriteFile(edited, []byte(strings.Replace(string(source), "// A later", strings.Repeat("\n", shift)+"// A later", 1)), 0o600))
	replacement, _ := json.Marshal(map[string]map[string]string{"Replace": {crasherSource: edited}})
	check(t, os.WriteFile(overlay, replacement, 0o600))
	if out, err := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "build", "-ldflags=-w", "-overlay", overlay, "-o", program, crasherSource).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

type groupAnswer struct {
	Signature, Cause, Title, Function string
	Count                             int
	First, Last                       time.Time
	Sessions                          []int
	Versions                          []string
	New                               bool
}

func TestRealCrashes(t *testing.T) {
	t.Parallel()
	old, later := buildCrasher(t, 0), buildCrasher(t, 17)
	for name, test := range map[string]func(u user, old, later string){
		"are grouped by cause across versions": testGrouping, "are told from exits": testExits, "are followed": testFollowing,
		"name both sites of a deadlock": func(u user, old, _ string) { testDeadlock(u, old, syscall.SIGKILL) },
		"name them after SIGQUIT":       func(u user, old, _ string) { testDeadlock(u, old, syscall.SIGQUIT) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newUser(t), old, later)
		})
	}
}

func (u user) crash(program, version, how, value string) {
	_ = u.command(program, u.store(), version, how, value).Run()
}

func testGrouping(u user, old, later string) {
	for _, how := range []string{"map", "index", "panic", "overflow", "indent"} {
		u.crash(old, "1.9", how, "alice")
	}
	for _, how := range []string{"map", "index", "panic", "overflow", "unlock", "underline", "panic", "overflow"} {
		u.crash(later, "1.10", how, map[bool]string{true: "bob", false: "wilhelmina"}[len(how)%2 == 0])
	}
	u.crash(later, "1.10", "panic", "x")
	var got []string
	groups := ask[[]groupAnswer](u, "crashes")
	for _, g := range groups {
		got = append(got, fmt.Sprint(g.Function, " ", g.Cause, " ", g.Count, g.Versions, g.New, g.Sessions))
		for flag, want := range map[string]int{"--first": g.Sessions[0], "--first=false": g.Sessions[g.Count-1]} {
			if r := ask[struct {
				Session sessionAnswer
				Crash   struct{ Function string }
			}](u, "postmortem", g.Signature[:8], flag); r.Session.ID != want || r.Crash.Function != g.Function {
				u.Errorf("postmortem %s of %+v gave %+v", flag, g, r)
			}
		}
	}
	if want := []string{
		"main.findUser panic 4 [1.10 1.9] false [3 8 12 14]", "main.ping fatal_error 3 [1.10 1.9] false [4 9 13]",
		"main.pickItem panic 2 [1.10 1.9] false [2 7]", "main.addPrice panic 2 [1.10 1.9] false [1 6]",
		"main.underline panic 1 [1.10] true [11]", "main.release fatal_error 1 [1.10] true [10]", "main.indent panic 1 [1.9] false [5]",
	}; !slices.Equal(got, want) {
		u.Fatalf("got:\n%s", strings.Join(got, "\n"))
	}
	if narrow := ask[[]groupAnswer](u, "crashes", "--label", "version=1.10"); narrow[0].Count != 3 || narrow[0].New {
		u.Errorf("a selection made an old crash new: %+v", narrow[0])
	}
	if shown, _ := u.run("postmortem", groups[1].Signature); strings.Count(shown, "main.pong") != 1 || !strings.Contains(shown, "calls of the 2 functions above") || !strings.Contains(shown, "main.main") {
		u.Errorf("the recursion is not folded:\n%s", shown)
	}
}

func testExits(u user, old, _ string) {
	for _, run := range [][2]string{{"log.Fatal", "alice"}, {"log.Fatal", "bob"}, {"error", "timeout"}, {"vanish", ""}, {"exit", "3"}, {"exit", "0"}} {
		u.crash(old, "1", run[0], run[1])
	}
	var got []string
	for _, s := range ask[[]struct {
		Status string
		Ending struct{ Cause, Title string }
	}](u, "sessions") {
		got = append(got, fmt.Sprint(s))
	}
	if want := []string{
		"{crashed {exit exit 1: cannot read the settings of alice}}", "{crashed {exit exit 1: cannot read the settings of bob}}",
		"{crashed {unknown vanished: lost the database: timeout}}", "{crashed {unknown vanished}}", "{closed {exit exit 3}}", "{closed {exit exit 0}}",
	}; !slices.Equal(got, want) {
		u.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
	if groups := ask[[]groupAnswer](u, "crashes"); len(groups) != 4 || groups[0].Count != 2 {
		u.Errorf("got %+v", groups)
	}
	for session, want := range map[string]string{"1": "Its last words: cannot read the settings of alice", "6": "It exited with code 0"} {
		if shown, _ := u.run("postmortem", "--session", session); !strings.Contains(shown, want) {
			u.Errorf("got:\n%s", shown)
		}
	}
	if shown, _ := u.run("postmortem"); !strings.Contains(shown, "It exited with code 3") {
		u.Errorf("the latest crash is:\n%s", shown)
	}
}

func testFollowing(u user, old, _ string) {
	u.crash(old, "1", "map", "a")
	since := time.Now().Format(time.RFC3339Nano)
	follower := u.command("profstore", "crashes", "--follow", "--json", "--since", since)
	_, out := started(u.T, follower)
	defer kill(follower)
	u.crash(old, "1", "exit", "0")
	for _, next := range []struct{ how, want string }{{"map", "{3 main.addPrice false}"}, {"index", "{4 main.pickItem true}"}} {
		u.crash(old, "1", next.how, "b")
		var got struct {
			Session  int
			Function string
			First    bool `json:"first_of_its_kind"`
		}
		out.Scan()
		if check(u.T, json.Unmarshal(out.Bytes(), &got)); fmt.Sprint(got) != next.want {
			u.Errorf("got %s", out.Text())
		}
	}
}

func testDeadlock(u user, program string, signal syscall.Signal) {
	if runtime.GOOS == "windows" && signal != syscall.SIGKILL {
		testenv.Missing(u.T, "signals")
	}
	service := u.command(program, u.store(), "1", "deadlock", "")
	_, out := started(u.T, service)
	out.Scan()
	for deadline := time.Now().Add(time.Minute); signal == syscall.SIGKILL && time.Now().Before(deadline); time.Sleep(300 * time.Millisecond) {
		if shown, _ := u.run("postmortem", "--session", "1"); strings.Contains(shown, "Goroutines at") && strings.Contains(shown, " at -") {
			break
		}
	}
	check(u.T, service.Process.Signal(signal))
	_ = service.Wait()

	source, err := os.ReadFile(crasherSource)
	check(u.T, err)
	shown, _ := u.run("postmortem", "-n", "7")
	_, unfinished, _ := strings.Cut(shown, "Never finished")
	for _, handler := range []string{"pay", "refund"} {
		before, _, _ := strings.Cut(string(source), handler+"'s lock site")
		site := fmt.Sprintf("main.%s main.go:%d, in sync.(*Mutex).Lock", handler, 1+strings.Count(before, "\n"))
		if !strings.Contains(shown, site) || signal == syscall.SIGKILL && strings.Count(unfinished, site) != 1 {
			u.Errorf("%s is not named in:\n%s", site, shown)
		}
	}
	if strings.Contains(shown, "/profstore/") {
		u.Errorf("the recorder is shown in:\n%s", shown)
	}
	if g := ask[[]groupAnswer](u, "crashes")[0]; g.Cause != "hang" || g.Title != "hung in main.pay and main.refund" {
		u.Errorf("got %+v", g)
	}
}

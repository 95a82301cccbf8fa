package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the files that the scripts compare with")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"profstore": main, "acking-writer": ackingWriter, "marking-writer": markingWriter,
		"doomed": doomedService, "slow-service": slowService, "chatty": chattyService, "pprof-server": pprofServer,
		"soaking": soakingService,
	})
}

// userEnv returns the variables that keep a command away from the real user's files.
func userEnv(home string) []string {
	return []string{
		"HOME=" + home, "TZ=UTC", "GORACE=atexit_sleep_ms=0", "AWS_EC2_METADATA_DISABLED=true",
		"XDG_CACHE_HOME=" + filepath.Join(home, "cache"), "LocalAppData=" + filepath.Join(home, "cache"),
		"XDG_DATA_HOME=" + filepath.Join(home, "data"), "XDG_CONFIG_HOME=" + filepath.Join(home, "config"), "AppData=" + filepath.Join(home, "config"),
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	profiles, err := filepath.Abs("testdata/profiles")
	check(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, userEnv(env.WorkDir)...), "PROFILES="+profiles)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": wantStatus, "mkprofile": makeProfile, "flags": listFlags, "fields": listFields, "fits": wantFit,
			"flood": func(ts *testscript.TestScript, _ bool, args []string) {
				flood(t, ts.Getenv("PROFSTORE_STORE"), args[0])
			},
		},
		UpdateScripts:       *update,
		RequireExplicitExec: true,
	})
}

// wantStatus is "status N PROGRAM ARG...", which is exec for an exact exit status.
func wantStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// makeProfile is "mkprofile FILE TYPE/UNIT TIME[+DURATION] STACK=VALUE...", which writes a pprof
// file. A stack is as in "main;f", and may hold Go escapes.
func makeProfile(ts *testscript.TestScript, _ bool, args []string) {
	name, unit, _ := strings.Cut(args[1], "/")
	start, length, _ := strings.Cut(args[2], "+")
	when, err := time.Parse(time.RFC3339, start)
	ts.Check(err)
	duration, err := time.ParseDuration(cmp.Or(length, "0"))
	ts.Check(err)
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: name, Unit: unit}}, TimeNanos: when.UnixNano(), DurationNanos: int64(duration)}
	for _, arg := range args[3:] {
		stack, number, _ := strings.Cut(arg, "=")
		value, err := strconv.ParseInt(number, 10, 64)
		ts.Check(err)
		s := &profile.Sample{Value: []int64{value}}
		for quoted := range strings.SplitSeq(stack, ";") {
			f := &profile.Function{ID: uint64(len(p.Function) + 1)}
			f.Name, err = strconv.Unquote(`"` + quoted + `"`)
			ts.Check(err)
			l := &profile.Location{ID: f.ID, Line: []profile.Line{{Function: f}}}
			p.Function, p.Location, s.Location = append(p.Function, f), append(p.Location, l), append([]*profile.Location{l}, s.Location...)
		}
		p.Sample = append(p.Sample, s)
	}
	var file bytes.Buffer
	ts.Check(p.Write(&file))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), file.Bytes(), 0o600))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user runs the real program, with a home folder of their own.
type user struct {
	*testing.T
	home string
}

func newUser(t *testing.T) user { return user{t, t.TempDir()} }

func (u user) store() string { return filepath.Join(u.home, "data", "profstore") }

func (u user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), program, args...)
	cmd.Env = append(userEnv(u.home), "PATH="+os.Getenv("PATH"), "TMPDIR="+u.home, "TMP="+u.home)
	return cmd
}

func (u user) run(args ...string) (stdout, stderr string) {
	u.Helper()
	var out, diagnostics strings.Builder
	cmd := u.command("profstore", args...)
	cmd.Stdout, cmd.Stderr = &out, &diagnostics
	if err := cmd.Run(); err != nil {
		u.Fatalf("profstore %s: %v\n%s", strings.Join(args, " "), err, &diagnostics)
	}
	return out.String(), diagnostics.String()
}

func ask[T any](u user, args ...string) (answer T) {
	u.Helper()
	stdout, stderr := u.run(append(args, "--json")...)
	if strings.Contains(stderr, "warning") {
		u.Errorf("profstore %s: %s", strings.Join(args, " "), stderr)
	}
	check(u.T, json.Unmarshal([]byte(stdout), &answer))
	return answer
}

// The answers are declared apart from the program's own types, as a user's script would.
type (
	sessionAnswer struct {
		ID           int
		Name, Status string
	}
	functionAnswer struct {
		Name        string
		Self, Total int64
	}
	topAnswer struct {
		Total     int64
		Functions []functionAnswer
	}
)

func (u user) top(args ...string) topAnswer {
	u.Helper()
	return ask[topAnswer](u, append([]string{"top", "--limit", "0"}, args...)...)
}

func (a topAnswer) function(name string) functionAnswer {
	for _, f := range a.Functions {
		if f.Name == name {
			return f
		}
	}
	return functionAnswer{}
}

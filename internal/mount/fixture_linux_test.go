package mount

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// The mount is served by a process of its own, since Go can deadlock on one that it serves itself.
const childVariable = "PROFSTORE_TEST_MOUNT"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	// It unmounts when its input ends, and so also if the test is killed.
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	err := Run(ctx, Options{
		Dir: os.Args[1], StoreDir: os.Args[2], Store: store.Options{ReadOnly: os.Getenv(childVariable) == "read-only"},
		Ready: func(string) { fmt.Println("ready") },
		Log:   func(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) },
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is a store and a real mount of it. Tests take turns, since a process that one starts
// would close its copies of another's files.
type fixture struct {
	*testing.T
	work  string // holds the mount point "m", the store and the log
	st    *store.Store
	child *exec.Cmd
	stdin io.Closer
}

func newFixture(t *testing.T) *fixture {
	testenv.FUSE(t)
	f := &fixture{T: t, work: resolve(t.TempDir())}
	var err error
	f.st, err = store.Open(filepath.Join(f.work, "store"), nil)
	check(t, err)
	t.Cleanup(func() {
		if f.child != nil {
			f.unmount()
		}
		if isOurs(f.path("")) {
			t.Errorf("the mount was left behind: %v", detach(f.path("")))
		}
		check(t, f.st.Close())
	})
	return f
}

func mounted(t *testing.T) *fixture {
	f := newFixture(t)
	f.mount("writable")
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.work, "m", name) }

func (f *fixture) mount(how string) {
	f.Helper()
	log, err := os.Create(filepath.Join(f.work, "log"))
	check(f.T, err)
	defer log.Close()
	child := exec.Command(os.Args[0], f.path(""), f.st.Dir())
	child.Env, child.Stderr = append(os.Environ(), childVariable+"="+how, "GORACE=atexit_sleep_ms=0"), log
	f.stdin, err = child.StdinPipe()
	check(f.T, err)
	out, err := child.StdoutPipe()
	check(f.T, errors.Join(err, child.Start()))
	if !bufio.NewScanner(out).Scan() {
		f.Fatalf("%v: %s", child.Wait(), f.log())
	}
	f.child = child
}

func (f *fixture) unmount() {
	f.Helper()
	if err := errors.Join(f.stdin.Close(), f.child.Wait()); err != nil {
		f.Errorf("%v: %s", err, f.log())
	}
	f.child = nil
}

func (f *fixture) log() string {
	text, err := os.ReadFile(filepath.Join(f.work, "log"))
	check(f.T, err)
	return string(text)
}

func (f *fixture) wantLog(text string) {
	f.Helper()
	if !strings.Contains(f.log(), text) {
		f.Errorf("the log lacks %q:\n%s", text, f.log())
	}
}

// shell runs a script beside the mount point, with a real CPU profile in $PROFILE.
func (f *fixture) shell(script string) (string, error) {
	cmd := exec.CommandContext(f.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = f.work, append(os.Environ(), "LC_ALL=C", "PROFILE="+realProfile())
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func realProfile() string {
	return filepath.Join(testenv.Root(), "cmd", "profstore", "testdata", "profiles", "cpu.pb.gz")
}

func (f *fixture) run(script string) string {
	f.Helper()
	out, err := f.shell(script)
	if err != nil {
		f.Fatalf("%s: %v\n%s\n%s", script, err, out, f.log())
	}
	return out
}

// totals gives each session, as another process sees it, as NAME=TOTAL.
func (f *fixture) totals() string {
	f.Helper()
	sessions, err := analysis.Collect(f.st.Sessions(f.Context(), store.Query{}))
	check(f.T, err)
	var all []string
	for _, s := range sessions {
		var total int64
		if tree, _ := f.st.CallTree(f.Context(), store.Query{Sessions: []store.SessionID{s.ID}}); tree != nil {
			total = tree.Total
		}
		all = append(all, fmt.Sprintf("%s=%d", s.Name, total))
	}
	return strings.Join(all, " ")
}

func (f *fixture) want(totals string) {
	f.Helper()
	if got := f.totals(); got != totals {
		f.Errorf("the store has %q, want %q\n%s", got, totals, f.log())
	}
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("it never happened that %s\n%s", what, f.log())
		}
	}
}

func (f *fixture) wantErrno(err error, want syscall.Errno) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Errorf("got %v, want %v\n%s", err, want, f.log())
	}
}

// A file is an open one in the mount.
type file struct {
	*os.File
	t *testing.T
}

func (f *fixture) create(name string) file {
	opened, err := os.Create(f.path(name))
	check(f.T, err)
	f.Cleanup(func() { _ = opened.Close() })
	return file{opened, f.T}
}

func (w file) write(text string) {
	w.t.Helper()
	_, err := w.WriteString(text)
	check(w.t, err)
}

func (w file) closeACopy() error {
	fd, err := syscall.Dup(int(w.Fd()))
	check(w.t, err)
	return syscall.Close(fd)
}

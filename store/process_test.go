package store_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

const (
	roleVariable = "STORE_TEST_ROLE"
	lapsVariable = "STORE_TEST_LAPS"
	floodBudget  = 2 << 20
	flooders     = 3
)

// roles are what the test binary can be as a child process, given a session of its own.
var roles = map[string]func(*store.Store, *store.Session) error{
	"crash": func(_ *store.Store, s *store.Session) error { return appendAndDie(s) },
	"panic": panicAmongGoroutines,
	"noisy": dieNoisily,
	"import": func(st *store.Store, _ *store.Session) error {
		s, err := st.StartSession(imported("files"))
		if err != nil {
			return err
		}
		return appendAndDie(s)
	},
	"relay": func(st *store.Store, _ *store.Session) error {
		s, err := st.StartSession(store.SessionOptions{Name: "client", Remote: true})
		if err != nil {
			return err
		}
		return appendAndDie(s)
	},
	"raw": func(st *store.Store, s *store.Session) error {
		return flood(st, func(n int) error {
			for range 16 {
				if _, err := s.Append(make([]byte, n*997%5000)); err != nil {
					return err
				}
			}
			return nil
		})
	},
	"profiles": func(st *store.Store, s *store.Session) error {
		r := seeded(int(s.ID()))
		return flood(st, func(n int) error {
			values := stacks{}
			for range 30 {
				var name strings.Builder
				for range 30 {
					name.WriteString(noise(r))
				}
				values["main;work;"+name.String()] = 1
			}
			return errorOf(s.WriteProfile(profileOf(store.CPU, cpuTime, n, values)))
		})
	},
}

func appendAndDie(s *store.Session) error {
	if _, err := s.Append(make([]byte, 1<<10)); err != nil {
		return err
	}
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		err = self.Kill()
	}
	return err
}

// flood writes until the store has evicted its budget several times over.
func flood(st *store.Store, write func(n int) error) error {
	laps, err := strconv.ParseUint(os.Getenv(lapsVariable), 10, 64)
	if err != nil {
		return err
	}
	for n := range 100_000 {
		if err := write(n); err != nil {
			return err
		}
		if n%8 == 0 {
			if stats, err := st.Stats(context.Background()); err != nil || stats.Evicted.Bytes >= laps*floodBudget {
				return errors.Join(err, st.Close())
			}
		}
	}
	return errors.New("too little was evicted")
}

func TestMain(m *testing.M) {
	role := roles[os.Getenv(roleVariable)]
	if role == nil {
		os.Exit(m.Run())
	}
	st, err := store.Open(os.Args[1], nil)
	if err != nil {
		log.Fatal(err)
	}
	s, err := st.StartSession(store.SessionOptions{Name: os.Args[2], Labels: map[string]string{"of": os.Args[2]}})
	if err == nil {
		err = role(st, s)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func runChild(t *testing.T, role, dir, name string) (output string, err error) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], dir, name)
	cmd.Env = append(os.Environ(), roleVariable+"="+role, fmt.Sprint(lapsVariable, "=", testenv.Rounds(10, 1)), "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func crash(t *testing.T, dir string) {
	t.Helper()
	if output, err := runChild(t, "crash", dir, "crasher"); err == nil || output != "" {
		t.Fatalf("the child was not killed: %v: %s", err, output)
	}
}

func TestDeathOfARelayIsNoCrashOfWhatItRecorded(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	if output, err := runChild(t, "relay", st.Dir(), "server"); err == nil || output != "" {
		t.Fatalf("the child was not killed: %v: %s", err, output)
	}
	wantSessions(t, st, store.Query{Status: store.Crashed}, 1)
	wantSessions(t, st, store.Query{Status: store.Closed, Name: "client"}, 2)
}

func TestBudgetHoldsAndQueriesStayWholeWhileProcessesFloodIt(t *testing.T) {
	for _, role := range []string{"raw", "profiles"} {
		t.Run(role, func(t *testing.T) {
			dir := newStore(t, floodBudget).Dir()
			var children, watchers sync.WaitGroup
			for i := range flooders {
				children.Go(func() {
					if output, err := runChild(t, role, dir, fmt.Sprint("service", i)); err != nil {
						t.Errorf("%v: %s", err, output)
					}
				})
			}
			finished := make(chan struct{})
			watch := func(look func()) {
				watchers.Go(func() {
					for !t.Failed() {
						select {
						case <-finished:
							return
						default:
							look()
						}
					}
				})
			}
			var peak, samples, queries int64
			st := reader(t, dir)
			watch(func() { peak, samples = max(peak, testenv.DiskBytes(dir)), samples+1 })
			watch(func() { checkFullyNamed(t, st); queries++ })
			children.Wait()
			close(finished)
			watchers.Wait()

			t.Logf("at most %d of %d bytes in %d samples, beside %d queries; %d bytes evicted", peak, floodBudget, samples, queries, statsOf(t, st).Evicted.Bytes)
			if peak > floodBudget || peak < floodBudget/2 {
				t.Errorf("the store took %d bytes of a budget of %d", peak, floodBudget)
			}
		})
	}
}

var floodedStack = regexp.MustCompile(`^main;work;[0-9a-f]+$`)

func checkFullyNamed(t *testing.T, st *store.Store) {
	for s, err := range st.Sessions(t.Context(), store.Query{}) {
		if err != nil || s.Name == "" || s.Labels["of"] != s.Name || s.Status == store.Crashed {
			t.Errorf("got %+v, %v", s, err)
		}
	}
	p, err := st.Merge(t.Context(), store.Query{})
	if err != nil {
		if !errors.Is(err, store.ErrNoData) || errors.Is(err, store.ErrPartial) {
			t.Error(err)
		}
		return
	}
	if len(p.Samples)%30 != 0 {
		t.Errorf("%d samples are not those of whole profiles", len(p.Samples))
	}
	for _, s := range p.Samples {
		if path := pathOf(s.Stack); !floodedStack.MatchString(path) {
			t.Errorf("got the stack %q", path)
		}
	}
}

func TestCrashLoopTakesLittleRoomAndEvictsNothing(t *testing.T) {
	t.Parallel()
	for _, budget := range []int64{0, 16 << 20} {
		st := newStore(t, budget)
		record(t, st, named("history"), cpuAt(0, 42))
		runs := testenv.Rounds(200, 10)
		for range runs {
			crash(t, st.Dir())
		}
		used, stats := testenv.DiskBytes(st.Dir()), statsOf(t, st)
		t.Logf("%d crashed runs take %d bytes of %d", runs, used, stats.MaxBytes)
		if used >= 10e6 || stats.Evicted != (store.Evicted{}) {
			t.Errorf("they take %d bytes, and evicted %+v", used, stats.Evicted)
		}
		if got := len(collect(t, st.RawBlocks(t.Context(), store.Query{Status: store.Crashed}))); got != runs {
			t.Errorf("%d blocks are left of %d", got, runs)
		}
		wantTotal(t, st, store.Query{}, 42)
	}
}

func TestLatestCrashIsEvictedLast(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallestBudget)
	crash(t, st.Dir())
	crash(t, st.Dir())
	recordRaw(t, open(t, st.Dir(), nil), "crasher", 3*smallestBudget)
	wantSessions(t, st, store.Query{Status: store.Crashed}, 2)
}

func TestReaderNeverWritesEvenAfterACrash(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	record(t, st, named("api"), cpuAt(0, 1))
	check(t, st.Close())
	crash(t, st.Dir())
	check(t, os.Remove(filepath.Join(st.Dir(), "index.db")))
	before := filesIn(t, st.Dir())

	st = reader(t, st.Dir())
	wantSessions(t, st, store.Query{Status: store.Crashed}, 2)
	wantTotal(t, st, store.Query{}, 1)
	statsOf(t, st)
	collect(t, st.Records(t.Context(), store.Query{}))
	check(t, errors.Join(st.Sync(), st.Close()))
	if !maps.Equal(filesIn(t, st.Dir()), before) {
		t.Error("the store has changed")
	}
}

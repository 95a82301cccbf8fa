package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// panicAmongGoroutines dies with a report of several megabytes.
func panicAmongGoroutines(_ *store.Store, s *store.Session) error {
	f, err := s.CrashFile()
	if err != nil {
		return err
	}
	debug.SetTraceback("all")
	for range 30_000 {
		go func() { select {} }()
	}
	if err := debug.SetCrashOutput(f, debug.CrashOptions{}); err != nil {
		return err
	}
	panic("boom")
}

func TestHugeCrashReportLeavesRoomForWritersAndHistory(t *testing.T) {
	t.Parallel()
	const budget = 2 << 20
	neighbour := open(t, t.TempDir(), &store.Options{MaxBytes: budget, SyncInterval: time.Hour})
	record(t, neighbour, named("history"), cpuAt(0, 42))
	running := start(t, neighbour, named("neighbour"))
	if output, _ := runChild(t, "panic", neighbour.Dir(), "crasher"); len(output) < budget {
		t.Fatalf("the report has only %d bytes", len(output))
	}
	fill(t, running, 128<<10)

	st := open(t, neighbour.Dir(), nil)
	recordRaw(t, st, "restarted", 128<<10)
	wantTotal(t, st, store.Query{}, 42)
	report, err := st.CrashReport(t.Context(), running.ID()+1)
	if check(t, err); !strings.HasPrefix(report.Text, "panic: boom") {
		t.Errorf("the report starts with %.40q", report.Text)
	}
	if used := testenv.DiskBytes(st.Dir()); used > budget {
		t.Errorf("the store takes %d bytes", used)
	}
}

// dieNoisily leaves a report of a megabyte that compresses badly.
func dieNoisily(_ *store.Store, s *store.Session) error {
	f, err := s.CrashFile()
	if err != nil {
		return err
	}
	var text strings.Builder
	for r := seeded(int(s.ID())); text.Len() < 1<<20; {
		fmt.Fprintln(&text, noise(r))
	}
	if _, err := f.WriteString(text.String()); err != nil {
		return err
	}
	return appendAndDie(s)
}

func TestCrashLoopWithLargeReportsKeepsTheLatest(t *testing.T) {
	t.Parallel()
	const runs = 24
	dir := newStore(t, smallBudget).Dir()
	for run := range runs {
		if output, _ := runChild(t, "noisy", dir, "crasher"); output != "" {
			t.Fatalf("run %d: %s", run, output)
		}
	}
	st := open(t, dir, nil)
	sessions := sessionsOf(t, st)
	if len(sessions) < 8 || len(sessions) == runs || sessions[len(sessions)-1].ID != runs {
		t.Errorf("%d sessions are left, the last of which is %v", len(sessions), sessions[len(sessions)-1].ID)
	}
	for _, s := range sessions {
		report, err := st.CrashReport(t.Context(), s.ID)
		check(t, err)
		kept, note, _ := strings.Cut(report.Text, "\n[")
		if want := fmt.Sprintf("%d more bytes were not kept]\n", (1<<20/33+1)*33-len(kept)); note != want || len(kept) < 32<<10 {
			t.Errorf("session %v: %d bytes and the note %q, want %q", s.ID, len(kept), note, want)
		}
	}
	if used := testenv.DiskBytes(dir); used > smallBudget {
		t.Errorf("the store takes %d bytes", used)
	}
}

func TestRunningWriterFoldsAReportThatBreaksTheBudget(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	start(t, st, named("neighbour"))
	_, _ = runChild(t, "noisy", st.Dir(), "crasher")
	if st.Tend(); crashFiles(st.Dir()) != 0 || testenv.DiskBytes(st.Dir()) > smallBudget {
		t.Errorf("the store takes %d bytes", testenv.DiskBytes(st.Dir()))
	}
}

func TestImportIsNotEvictedByAnotherProcess(t *testing.T) {
	t.Parallel()
	st := newStore(t, floodBudget)
	s := start(t, st, imported("api"))
	first := fill(t, s, 200<<10)
	if output, err := runChild(t, "raw", st.Dir(), "api"); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	check(t, errors.Join(errorOf(st.ReadAt(first)), s.Close()))
	if got := sessionsOf(t, st)[0]; got.RawBlocks != 200 {
		t.Errorf("%d blocks are left of 200", got.RawBlocks)
	}
	recordRaw(t, st, "api", 2*floodBudget)
	wantError(t, errorOf(st.ReadAt(first)), store.ErrEvicted)
}

func TestDeadImportIsEvicted(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallestBudget)
	if output, err := runChild(t, "import", st.Dir(), "importer"); err == nil || output != "" {
		t.Fatalf("the child was not killed: %v: %s", err, output)
	}
	check(t, errorOf(st.Prune(store.Limits{MaxBytes: 1})))
	wantSessions(t, st, store.Query{})
	open(t, st.Dir(), nil)
	if locks, _ := filepath.Glob(filepath.Join(st.Dir(), "session-*")); len(locks) > 0 {
		t.Errorf("%v is left", locks)
	}
}

// The first release evicts the imports of other processes, as if their locks were not there.
func TestImportThatWasEvictedSaysSoWhenItCloses(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	s := start(t, st, imported("api"))
	fill(t, s, 100<<10)
	_ = os.Remove(filepath.Join(st.Dir(), "session-1.lock"))
	recordRaw(t, open(t, st.Dir(), nil), "api", 2*smallBudget)
	wantError(t, s.Close(), store.ErrEvicted, "session 1")
}

func TestPinThatRacesWithRemovalWinsOrFails(t *testing.T) {
	t.Parallel()
	// meanwhile runs f between the next look at the store and what is done about it.
	meanwhile := func(st *store.Store, f func()) {
		var once sync.Once
		var stop func()
		stop = probe.OnCatalogLoad(st.Dir(), func() { once.Do(func() { stop(); f() }) })
	}
	st := newStore(t, 0)
	id, _ := record(t, st, imported("api"), cpuAt(0, 42))
	meanwhile(st, func() { check(t, st.Pin(t.Context(), id)) })
	check(t, errorOf(st.DiscardBefore(t.Context(), time.Now())))
	wantTotal(t, st, store.Query{}, 42)

	check(t, st.Unpin(t.Context(), id))
	meanwhile(st, func() { check(t, errorOf(st.Prune(store.Limits{MaxBytes: 1}))) })
	wantError(t, st.Pin(t.Context(), id), store.ErrNoSession)
}

func TestDiscardBeforeTakesAReportWithItsSessionAndNotBefore(t *testing.T) {
	t.Parallel()
	dir, id := crashedCopy(t, "panic: boom\n")
	st := open(t, dir, nil)
	check(t, st.Pin(t.Context(), id))
	check(t, errorOf(st.DiscardBefore(t.Context(), time.Now().Add(time.Hour))))
	if report, err := st.CrashReport(t.Context(), id); err != nil || report.Text == "" {
		t.Errorf("got %+v, %v", report, err)
	}
	check(t, st.Unpin(t.Context(), id))
	if check(t, errorOf(st.DiscardBefore(t.Context(), time.Now().Add(time.Hour)))); statsOf(t, st).Chunks != 0 {
		t.Error("the report outlived its session")
	}
}

func TestPinnedLiveSessionLeavesRoomForOthers(t *testing.T) {
	t.Parallel()
	for _, budget := range []int64{smallestBudget, floodBudget} {
		st := newStore(t, budget)
		s := start(t, st, named("api"))
		check(t, st.Pin(t.Context(), s.ID()))
		var err error
		for n := 0; err == nil && n < int(budget>>10); n++ {
			_, err = s.Append(make([]byte, 1<<10))
		}
		wantError(t, err, store.ErrFull, "pinned")
		if output, err := runChild(t, "raw", st.Dir(), "neighbour"); err != nil {
			t.Fatalf("budget %d: %v: %s", budget, err, output)
		}
		wantError(t, err, store.ErrFull, "unpin", "session 1")
		if got := sessionsOf(t, st)[0]; got.Truncated || int64(got.RawBlocks<<10) < budget*5/8-128<<10 {
			t.Errorf("budget %d: got %+v", budget, got)
		}
	}
}

// loseChunk deletes the file that holds a block.
func loseChunk(t *testing.T, st *store.Store, block store.BlockIndex) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not delete an open file")
	}
	check(t, os.Remove(filepath.Join(st.Dir(), "chunks", fmt.Sprintf("%010d.chunk", block.Chunk()))))
}

func TestEverySessionOfALostChunkHearsOfIt(t *testing.T) {
	t.Parallel()
	for name, notice := range map[string]func(*store.Store, *store.Session){
		"a neighbour's sync": func(_ *store.Store, s *store.Session) { wantError(t, s.Sync(), store.ErrDamaged) },
		"the store's sync":   func(st *store.Store, _ *store.Session) { wantError(t, st.Sync(), store.ErrDamaged) },
		"upkeep":             func(st *store.Store, _ *store.Session) { st.Tend() },
		"nothing":            func(*store.Store, *store.Session) {},
	} {
		t.Log("first noticed by", name)
		st := open(t, t.TempDir(), &store.Options{MaxBytes: smallBudget, SyncInterval: time.Hour})
		first, second, silent := start(t, st, imported("api")), start(t, st, imported("api")), start(t, st, imported("api"))
		fill(t, silent, 1<<10)
		loseChunk(t, st, fill(t, second, 1<<10))
		notice(st, first)
		check(t, errorOf(first.Append(make([]byte, 20<<10)))) // too large for the chunk, so it rotates at once
		later := start(t, st, imported("api"))
		_ = first.Sync()

		wantError(t, second.Sync(), store.ErrDamaged, "deleted")
		check(t, errors.Join(second.Sync(), later.Sync(), later.Close()))
		for _, s := range []*store.Session{first, second, silent} {
			wantError(t, s.Close(), store.ErrDamaged, "deleted")
		}
	}
}

func TestAppendSessionCopiesTheCrashReport(t *testing.T) {
	t.Parallel()
	dir, id := crashedCopy(t, "panic: boom\n")
	for _, from := range []func() *store.Store{func() *store.Store { return reader(t, dir) }, func() *store.Store { return open(t, dir, nil) }} {
		from, to := from(), newStore(t, 0)
		want, err := from.CrashReport(t.Context(), id)
		other, s := start(t, to, imported("api")), start(t, to, imported("api"))
		check(t, errors.Join(err, s.AppendSession(t.Context(), from, id), to.Close()))
		to = reader(t, to.Dir())
		if got, err := to.CrashReport(t.Context(), s.ID()); err != nil || got != want || got.Text == "" {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
		if got, err := to.CrashReport(t.Context(), other.ID()); err != nil || got.Text != "" {
			t.Errorf("a neighbour has the report %+v, %v", got, err)
		}
	}
}

func TestDropsAreCountedForTheirSessionWithoutWaitingForUpkeep(t *testing.T) {
	t.Parallel()
	st := open(t, t.TempDir(), &store.Options{MaxBytes: smallestBudget, SyncInterval: time.Hour})
	quiet, s, other := start(t, st, imported("api")), start(t, st, imported("api")), reader(t, st.Dir())
	wantError(t, errorOf(s.Append(make([]byte, 2*smallestBudget))), store.ErrFull)
	s.ReportDropped(1)
	for _, want := range []uint64{1, 30} {
		s.ReportDropped(want)
		for deadline := time.Now().Add(time.Minute); statsOf(t, other).Dropped < want && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		if got := sessionsOf(t, other); got[quiet.ID()-1].Dropped != 0 || got[s.ID()-1].Dropped != want || statsOf(t, other).Dropped != want {
			t.Fatalf("got %+v, want %d dropped", got, want)
		}
	}
}

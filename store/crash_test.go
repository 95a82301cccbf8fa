package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/store"
)

// crashedCopy returns a store in which a session has crashed, having written its last words.
func crashedCopy(t *testing.T, lastWords string) (dir string, id store.SessionID) {
	t.Helper()
	st := newStore(t, smallBudget)
	s := start(t, st, named("api"))
	f, err := s.CrashFile()
	check(t, err)
	check(t, errors.Join(errorOf(f.WriteString(lastWords)), s.Mark(nil, "last")))
	dir = filepath.Join(t.TempDir(), "crashed")
	check(t, os.CopyFS(dir, os.DirFS(st.Dir()))) // a copy has no locks
	return dir, s.ID()
}

func crashFiles(dir string) int {
	files, _ := os.ReadDir(filepath.Join(dir, "crash"))
	return len(files)
}

func TestCrashReportIsReadBeforeAndAfterFoldingAndOutlastsEviction(t *testing.T) {
	t.Parallel()
	dir, id := crashedCopy(t, "panic: boom\n")
	wantReport := func(st *store.Store) {
		t.Helper()
		if report, err := st.CrashReport(t.Context(), id); err != nil || report.Text != "panic: boom\n" || report.Time.IsZero() {
			t.Fatalf("got %+v, %v", report, err)
		}
		wantSessions(t, st, store.Query{Status: store.Crashed}, id)
	}
	wantReport(reader(t, dir))
	st := open(t, dir, nil)
	if wantReport(st); crashFiles(dir) != 0 {
		t.Error("the file was not folded")
	}
	flood, _ := recordRaw(t, st, "flood", 3*smallBudget)
	wantReport(st)

	_, _, err := st.PruneSessions(t.Context(), id, flood)
	if check(t, err); statsOf(t, st).Chunks != 0 {
		t.Error("the report outlived its session")
	}
	wantError(t, errorOf(st.CrashReport(t.Context(), id)), store.ErrNoSession)
}

func TestOnlyLiveSessionsKeepACrashFile(t *testing.T) {
	t.Parallel()
	dir, id := crashedCopy(t, "")
	st := open(t, dir, nil)
	if report, err := st.CrashReport(t.Context(), id); err != nil || report != (store.CrashReport{}) || crashFiles(dir) != 0 {
		t.Errorf("got %+v, %v, and %d files", report, err, crashFiles(dir))
	}
	s := start(t, st, named("api"))
	check(t, errorOf(s.CrashFile()))
	if open(t, dir, nil); crashFiles(dir) != 1 {
		t.Error("a neighbour removed a live session's file")
	}
	if check(t, s.Close()); crashFiles(dir) != 0 {
		t.Error("closing left the file")
	}
}

// viewTaker takes a view at each fragile moment of any writer.
type viewTaker struct {
	t     *testing.T
	st    *store.Store
	views map[*store.View]probe.Point
}

func (v viewTaker) Reached(p probe.Point) { v.views[viewOf(v.t, v.st)] = p }

func (viewTaker) Syncing(*os.File, int64) {}

func TestViewThatIsTakenWhileAReportIsFoldedKnowsTheCause(t *testing.T) {
	dir, _ := crashedCopy(t, "panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:3 +0x1d\n")
	taker := viewTaker{t, reader(t, dir), map[*store.View]probe.Point{}}
	stop := probe.Watch(taker)
	open(t, dir, nil)
	if stop(); crashFiles(dir) != 0 || len(taker.views) < 3 {
		t.Fatalf("%d files are left, after %d views", crashFiles(dir), len(taker.views))
	}
	for v, point := range taker.views {
		if got := collect(t, v.Endings(t.Context(), store.Query{})); len(got) != 1 || got[0].Cause != store.CausePanic {
			t.Errorf("a view from %s gives %+v", point, got)
		}
	}
}

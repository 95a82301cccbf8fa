package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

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

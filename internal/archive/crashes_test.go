package archive

import (
	"errors"
	"testing"

	"github.com/profstore/profstore/store"
)

func TestEachCrashIsShippedOnceAndACleanExitNever(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	failing, clean := h.start("api"), h.start("api")
	equal(t, "crashes while both are live", h.ship(to).Rows.Crashes, 0)
	check(t, errors.Join(
		failing.WriteCrashReport(store.CrashReport{Text: "panic: \xff\n\ngoroutine 1 [running]:\nmain.f()\n\t/main.go:1\n"}),
		failing.SetExit(&store.Exit{Code: 2}), clean.SetExit(&store.Exit{Signal: "SIGTERM"}),
	))
	equal(t, "crashes", h.ship(to).Rows.Crashes, 1)
	h.write(failing) // on its way out
	check(t, errors.Join(failing.Close(), clean.Close()))
	h.ship(to)
	rows := rowsOf[crashRow](t, to, "crashes")
	if len(rows) != 1 || rows[0].Session != 1 || rows[0].Cause != "panic" || rows[0].Function != "main.f" || rows[0].Title != "panic: \uFFFD" {
		t.Errorf("got %+v", rows)
	}
}

func TestAnArchiveOfTheFirstReleaseGainsATableOfCrashes(t *testing.T) {
	t.Parallel()
	h, old := copyOfV1(t)
	h.ship(old)
	equal(t, "files", len(keysOf(t, old, "crashes")), 1)
}

package store_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/profstore/profstore/store"
)

func TestEmptyIndexFileIsRebuilt(t *testing.T) {
	t.Parallel()
	dir := spreadStore(t)
	check(t, os.Truncate(filepath.Join(dir, "index.db"), 0))
	check(t, open(t, dir, nil).Close())
	if reads := readsFor(t, dir, window(30, 31), 1<<3); reads > 2 {
		t.Errorf("%d chunk reads after a writer had the chance to rebuild", reads)
	}
}

func TestSmallestBudgetTakesManyNamesAtOnce(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallestBudget)
	var sessions []*store.Session
	for i := range 2 * store.MaxWriters {
		sessions = append(sessions, start(t, st, named(fmt.Sprint("service", i))))
	}
	for _, s := range sessions {
		fill(t, s, 32<<10)
	}
}

func TestLowestValueDoesNotWrapATotal(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	record(t, st, named("lowest"), profileOf(store.CPU, cpuTime, 0, stacks{"a": math.MinInt64, "b": -1}))
	wantError(t, errorOf(st.CallTree(t.Context(), store.Query{Name: "lowest"})), store.ErrOverflow)
}

func TestFolderCalledMetaIsForeign(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "meta"), 0o700))
	wantError(t, errorOf(store.Open(dir, nil)), store.ErrForeign)
}

func TestLastSessionIsTheNewestWhoseSamplesMatch(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	for _, tenant := range []string{"acme", "bolt"} {
		p := cpuAt(0, 1)
		p.Samples[0].Labels = []store.Label{{Key: "tenant", Value: tenant}}
		record(t, st, named("api"), p)
	}
	q := matching(t, "tenant=acme")
	q.Sessions = []store.SessionID{store.LastSession}
	wantSessions(t, st, q, 1)
}

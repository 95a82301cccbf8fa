package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// endBadly records a session that exits with a report. Its message does not compress.
func endBadly(t *testing.T, st *store.Store, random *rand.Rand, function, version string) store.SessionID {
	t.Helper()
	s := start(t, st, store.SessionOptions{Name: "api", Imported: true, Labels: map[string]string{"version": version}})
	noise := make([]uint64, 60)
	for i := range noise {
		noise[i] = random.Uint64()
	}
	report := fmt.Sprintf("panic: bad item %x\n\ngoroutine 1 [running]:\n%s()\n\t/src/main.go:%d +0x1d\n", noise, function, random.IntN(99))
	fill(t, s, 2<<10)
	check(t, errors.Join(s.Mark(nil, "in "+function), s.WriteCrashReport(store.CrashReport{Text: report}), s.SetExit(&store.Exit{Code: 2}), s.Close()))
	return s.ID()
}

func TestCrashCountsAndTheFirstAndLatestOfEachKindOutliveEviction(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	wantCrashesOutliveEviction(t, smallestBudget, 120) // the summaries of what is not yet evicted fill their quota
	if many := testenv.Rounds(1000, 0); many > 0 {
		wantCrashesOutliveEviction(t, smallBudget, many)
	}
}

func wantCrashesOutliveEviction(t *testing.T, budget int64, total int) {
	st, random := newStore(t, budget), rand.New(rand.NewPCG(1, 2))
	type kind struct {
		counts        map[string]int // by version
		first, latest store.SessionID
	}
	want, began := map[string]*kind{}, time.Now()
	for i := range total {
		function, version := fmt.Sprint("main.f", random.IntN(1+4*(total-i)/total)), fmt.Sprint(i*3/total)
		id := endBadly(t, st, random, function, version)
		if want[function] == nil {
			want[function] = &kind{counts: map[string]int{}, first: id}
		}
		want[function].counts[version]++
		want[function].latest = id
	}
	check(t, st.Summarise())
	v := viewOf(t, st)
	for _, s := range collect(t, v.Sessions(t.Context(), store.Query{})) {
		q := summarised
		q.Sessions = []store.SessionID{s.ID}
		if basis, err := v.Basis(t.Context(), q, store.OfMarkers); err != nil || s.EvictedRecords == 0 && len(basis.Missing) > 0 {
			t.Errorf("session %v has all its records, and lacks %+v: %v", s.ID, basis.Missing, err)
		}
	}
	check(t, st.EvictAll())

	merged := 0
	for _, e := range collect(t, st.Endings(t.Context(), store.Query{})) {
		if want[e.Function].counts[e.Labels["version"]] -= e.Count; e.Merged {
			merged += e.Count
		}
		if e.First.Before(began.Add(-time.Second)) || e.Last.Before(e.First) || e.Last.After(time.Now().Add(time.Second)) {
			t.Errorf("got %+v", e)
		}
	}
	if merged < total/2 {
		t.Errorf("only %d were merged, which shows too little", merged)
	}
	for function, k := range want {
		for version, left := range k.counts {
			if left != 0 {
				t.Errorf("%d crashes of version %s in %s are not counted", left, version, function)
			}
		}
		for _, id := range []store.SessionID{k.first, k.latest} {
			kept := collect(t, st.KeptCrashes(t.Context(), store.Query{Sessions: []store.SessionID{id}}))
			if len(kept) != 1 || kept[0].Text == "" || kept[0].Markers[0].Name != "in "+function {
				t.Errorf("of session %v there is %+v", id, kept)
			}
		}
	}
}

package store_test

import (
	"sync"
	"testing"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestReadingOnWhileAWriterRotatesMissesNothing(t *testing.T) {
	t.Parallel()
	st := newStore(t, 64<<20)
	s := start(t, st, named("api"))
	const total = 60_000
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for n, r := 0, seeded(1); n < total; n++ {
			if err := s.Mark(nil, "tick", markers.Int("n", n), markers.String("padding", noise(r))); err != nil {
				t.Error(err)
			}
		}
	})
	other, q := reader(t, st.Dir()), store.Query{Sessions: []store.SessionID{s.ID()}}
	for next := int64(0); next < total && !t.Failed(); {
		for _, m := range collect(t, other.Markers(t.Context(), q)) {
			if n := m.Attrs[0].Value.Int64(); n != next {
				t.Fatalf("after index %v came marker %d, want %d", q.After, n, next)
			}
			q.After, next = m.Index, next+1
		}
	}
	if last := sessionsOf(t, other)[0].Last; last != q.After {
		t.Errorf("Last is %v, and the last marker is at %v", last, q.After)
	}
	wantSessions(t, other, q)
}

func TestAfterLeavesOutEarlierProfilesAndKeepsGrowthRight(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	id, receipts := record(t, st, named("api"), allocatedAt(1, 10), allocatedAt(2, 30), allocatedAt(3, 70))
	q := store.Query{Sessions: []store.SessionID{id}, After: receipts[1].Index}
	wantTotal(t, st, q, 40)
	if got := collect(t, st.Profiles(t.Context(), q)); len(got) != 1 || got[0].Index != receipts[2].Index {
		t.Errorf("got %v, want the third profile alone", got)
	}
}

func TestEvictedCountsExactlyWhatIsGone(t *testing.T) {
	t.Parallel()
	st := newStore(t, 256<<10)
	s := start(t, st, named("api"))
	const rounds = 10_000
	heap := &store.Counter{Name: "heap"}
	for n := range rounds {
		check(t, s.Mark(nil, "tick"))
		check(t, s.WriteCounter(store.CounterValue{Counter: heap, Value: float64(n)}))
		check(t, errorOf(s.Append(make([]byte, 32))))
	}
	write(t, s, cpuAt(1, 1))
	check(t, s.Close())
	info := sessionsOf(t, st)[0]
	if kept := info.Markers + info.Counters + info.RawBlocks + info.Profiles; info.EvictedRecords == 0 || kept+info.EvictedRecords != 3*rounds+1 {
		t.Errorf("%d kept and %d evicted, of %d", kept, info.EvictedRecords, 3*rounds+1)
	}
}

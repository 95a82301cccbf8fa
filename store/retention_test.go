package store_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

func TestPinnedSessionOutlastsTheRing(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallestBudget)
	pinned, _ := record(t, st, named("incident"), cpuAt(0, 42))
	_, block := recordRaw(t, st, "other", 1<<10)
	check(t, st.Pin(t.Context(), pinned))

	recordRaw(t, open(t, st.Dir(), nil), "other", 3*smallestBudget)
	wantError(t, errorOf(st.ReadAt(block)), store.ErrEvicted)
	check(t, errorOf(st.Prune(store.Limits{MaxBytes: 1, MaxAge: 1})))
	_, _, err := st.PruneSessions(t.Context(), pinned)
	wantError(t, err, store.ErrInvalid, "pinned")
	wantTotal(t, st, store.Query{}, 42)

	check(t, st.Unpin(t.Context(), pinned))
	check(t, errorOf(st.Prune(store.Limits{MaxAge: 1})))
	wantError(t, st.Pin(t.Context(), pinned), store.ErrNoSession, "evicted")
}

func TestStoreFullOfPinsRefusesWritesAndCountsThem(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallestBudget)
	s := start(t, st, named("api"))
	check(t, st.Pin(t.Context(), s.ID()))
	first := fill(t, s, 1<<10)
	var err error
	for n := 0; err == nil && n < 1000; n++ {
		_, err = s.Append(make([]byte, 1<<10))
	}
	wantError(t, err, store.ErrFull, "pinned")
	check(t, errorOf(st.ReadAt(first)))

	check(t, st.Unpin(t.Context(), s.ID()))
	fill(t, s, 64<<10)
	check(t, st.Close())
	if dropped := statsOf(t, reader(t, st.Dir())).Dropped; dropped != 1 {
		t.Errorf("%d writes are counted as dropped, want 1", dropped)
	}
}

func TestImportNeverEvictsItself(t *testing.T) {
	t.Parallel()
	st, r := newStore(t, smallestBudget), seeded(1)
	s := start(t, st, imported("api"))
	for stored := range 1000 {
		values := stacks{}
		for range 100 {
			values[noise(r)] = 1
		}
		if _, err := s.WriteProfile(profileOf(store.CPU, cpuTime, stored, values)); err != nil {
			wantError(t, err, store.ErrFull)
			wantTotal(t, st, store.Query{}, int64(100*stored))
			return
		}
	}
	t.Fatal("the budget took it all")
}

func TestImportIsNotEvictedByANeighbour(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallestBudget)
	s := start(t, st, imported("api"))
	first := fill(t, s, 48<<10)
	recordRaw(t, st, "flood", 2*smallestBudget)
	check(t, errorOf(st.ReadAt(first)))
}

func TestPrunedSessionIsHiddenAtOnceAndItsBytesGoWithItsChunk(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	first, block := recordRaw(t, st, "api", 1<<10)
	second, _ := record(t, st, named("api"), cpuAt(0, 2))
	live := start(t, st, named("web"))

	_, _, err := st.PruneSessions(t.Context(), first, live.ID())
	wantError(t, err, store.ErrInvalid, "live")
	check(t, errorOf(st.ReadAt(block)))

	freed, shared, err := st.PruneSessions(t.Context(), first)
	if check(t, err); freed.Chunks != 0 || shared != 1 {
		t.Errorf("freed %+v with %d chunks shared, want none and 1", freed, shared)
	}
	wantSessions(t, st, store.Query{}, second, live.ID())
	wantError(t, errorOf(st.ReadAt(block)), store.ErrEvicted)
	wantTotal(t, st, store.Query{}, 2)

	freed, shared, err = st.PruneSessions(t.Context(), second)
	if check(t, err); freed.Chunks != 1 || shared != 0 {
		t.Errorf("freed %+v with %d chunks shared, want 1 and none", freed, shared)
	}
}

func TestPruneBySizeTakesTheOldestAndKeepsTheBudget(t *testing.T) {
	t.Parallel()
	st := newStore(t, 4<<20)
	recordRaw(t, st, "old", 1<<20)
	newest, _ := recordRaw(t, st, "new", 256<<10)
	check(t, errorOf(st.Prune(store.Limits{MaxBytes: 700 << 10})))
	if used := testenv.DiskBytes(st.Dir()); used > 700<<10 {
		t.Errorf("%d bytes are left", used)
	}
	all := sessionsOf(t, st)
	if s := all[len(all)-1]; s.ID != newest || s.RawBlocks != 256 || statsOf(t, st).MaxBytes != 4<<20 {
		t.Errorf("got %+v and %+v", s, statsOf(t, st))
	}
}

func TestAgeCountsFromTheWriteAndNotFromTheData(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	id, _ := record(t, st, imported("api"), cpuAt(0, 1))
	check(t, errorOf(st.Prune(store.Limits{MaxAge: time.Hour})))
	wantSessions(t, st, store.Query{}, id)
	time.Sleep(20 * time.Millisecond)
	check(t, errorOf(st.Prune(store.Limits{MaxAge: time.Millisecond})))
	wantSessions(t, st, store.Query{})
}

func TestMaxAgeExpiresTheRecordsOfAnIdleLiveSession(t *testing.T) {
	t.Parallel()
	st := open(t, t.TempDir(), &store.Options{MaxAge: 100 * time.Millisecond, SyncInterval: 10 * time.Millisecond})
	s := start(t, st, named("api"))
	block := fill(t, s, 1<<10)
	for deadline := time.Now().Add(20 * time.Second); errorOf(st.ReadAt(block)) == nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	wantError(t, errorOf(st.ReadAt(block)), store.ErrEvicted)
	wantSessions(t, st, store.Query{Name: "api", Status: store.Live}, s.ID())
}

func TestOpeningWithDefaultsKeepsTheStoredLimits(t *testing.T) {
	t.Parallel()
	for _, want := range []store.Limits{{MaxBytes: 8 << 30, MaxAge: time.Hour}, {MaxBytes: smallestBudget}} {
		st := open(t, t.TempDir(), &store.Options{MaxBytes: want.MaxBytes, MaxAge: want.MaxAge})
		if got := statsOf(t, open(t, st.Dir(), nil)).Limits; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestLoweringTheBudgetEvictsAtOnce(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	recordRaw(t, st, "api", 2<<20)
	check(t, errorOf(st.SetLimits(store.Limits{MaxBytes: smallestBudget})))
	if used := testenv.DiskBytes(st.Dir()); used > smallestBudget {
		t.Errorf("%d bytes are left", used)
	}
}

func TestIDsAreNotReusedAfterLosingEverything(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	id, block := recordRaw(t, st, "api", 1<<10)
	check(t, errorOf(st.Prune(store.Limits{MaxBytes: 1})))
	wantSessions(t, st, store.Query{})
	check(t, st.Close())
	check(t, os.RemoveAll(filepath.Join(st.Dir(), "index.db")))

	st = open(t, st.Dir(), nil)
	if nextID, nextBlock := recordRaw(t, st, "api", 1<<10); nextID <= id || nextBlock <= block {
		t.Errorf("session %v and block %v came after %v and %v", nextID, nextBlock, id, block)
	}
	wantError(t, errorOf(st.ReadAt(block)), store.ErrEvicted)
}

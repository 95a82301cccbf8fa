package chunkmgr

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
)

func TestConcurrentWritersStayWithinTheBudget(t *testing.T) {
	const writers, blockSize = 3, 700
	for _, budget := range []int64{MinMaxBytes, 4 << 20} {
		t.Run(size(budget), func(t *testing.T) {
			m := create(t, Limits{MaxBytes: budget})
			each := testenv.Rounds(10, 3) * int(budget) / writers / blockSize
			var work sync.WaitGroup
			peaks := make([]int64, writers)
			for i := range writers {
				w := open(t, m.dir, nil).NewWriter(0)
				work.Go(func() {
					for n := range each {
						if err := write(w, blockSize); err != nil {
							t.Error(err)
							break
						}
						if n%(each/100) == 0 {
							peaks[i] = max(peaks[i], testenv.DiskBytes(m.dir))
						}
					}
					if err := w.Close(); err != nil {
						t.Error(err)
					}
				})
			}
			work.Wait()
			if peak := slices.Max(peaks); peak > budget || peak < budget/2 {
				t.Errorf("disk use peaked at %d of %d bytes", peak, budget)
			}
			l := list(t, m)
			blocks := l.Evicted.Blocks
			for _, c := range l.Chunks {
				blocks += uint64(c.Published.Blocks)
			}
			if blocks != uint64(writers*each) {
				t.Errorf("%d blocks were written, and %d are held or counted as evicted", writers*each, blocks)
			}
		})
	}
}

func TestCompanionsCountAgainstTheBudget(t *testing.T) {
	const companion = 400 << 10
	for name, opts := range map[string]Options{
		"a file":       {Companions: []string{"index.db"}},
		"an allowance": {Allowance: func(int64) int64 { return companion }},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t, create(t, roomy).dir, &opts)
			writeFile(t, filepath.Join(m.dir, "index.db"), strings.Repeat("x", companion))
			for range 20 {
				parked(t, m, 60_000)
			}
			if got := testenv.DiskBytes(m.dir); got > roomy.MaxBytes {
				t.Errorf("the folder takes %d bytes", got)
			}
		})
	}
}

// evictOne makes the store a byte smaller, and returns the chunk that this cost.
func evictOne(t *testing.T, m *Manager) Number {
	t.Helper()
	before := numbers(t, m)
	_, err := m.Trim(Limits{MaxBytes: list(t, m).DiskBytes - 1})
	check(t, err)
	after := numbers(t, m)
	gone := slices.DeleteFunc(before, func(n Number) bool { return slices.Contains(after, n) })
	if len(gone) != 1 {
		t.Fatalf("evicted %v", gone)
	}
	return gone[0]
}

func TestEvictionOrder(t *testing.T) {
	m := create(t, roomy)
	kept := parked(t, m, 10)
	_, held := live(t, m, 10)
	writtenLate, lateNumber := live(t, m, 10)
	earlierCrash, latestCrash := crashed(t, m), crashed(t, m)
	plain := parked(t, m, 10)
	check(t, write(writtenLate, 10))
	check(t, writtenLate.Close())

	m = open(t, m.dir, &Options{Keep: func(c Info) bool { return c.Number == kept }})
	for _, want := range []Number{earlierCrash, plain, lateNumber, latestCrash} {
		if got := evictOne(t, m); got != want {
			t.Fatalf("evicted chunk %d, want %d", got, want)
		}
	}
	_, err := m.Trim(Limits{MaxBytes: 1})
	check(t, err)
	wantChunks(t, m, kept, held)
	if got := list(t, m).Evicted; got.Chunks != 4 || got.Blocks != 5 || got.Bytes == 0 {
		t.Errorf("counted %+v as evicted", got)
	}
}

func TestWriteThatCannotFitEvictsNothing(t *testing.T) {
	m := create(t, roomy)
	small, pinned := parked(t, m, 10), parked(t, m, 600<<10)
	m = open(t, m.dir, &Options{Keep: func(c Info) bool { return c.Number == pinned }})
	w, current := live(t, m, 10)

	wantError(t, w.Rotate(600<<10, oneBlock), ErrFull)
	wantChunks(t, m, small, pinned, current)
	check(t, w.Put(10, oneBlock))
	if got := info(t, m, current); got.State != Live || got.Published.Blocks != 2 {
		t.Errorf("the Writer's chunk is %v with %+v", got.State, got.Published)
	}
}

func TestLoweringTheBudgetEvictsAtOnce(t *testing.T) {
	m := create(t, roomy)
	var last Number
	for range 6 {
		last = parked(t, m, 100<<10)
	}
	freed, err := m.SetLimits(Limits{MaxBytes: MinMaxBytes})
	check(t, err)
	if left := numbers(t, m); testenv.DiskBytes(m.dir) > MinMaxBytes || !slices.Contains(left, last) || int(freed.Chunks)+len(left) != 6 {
		t.Errorf("freed %+v, and left %v in %d bytes", freed, left, testenv.DiskBytes(m.dir))
	}
}

func TestOldChunksExpireOnTheNextWrite(t *testing.T) {
	m := create(t, Limits{MaxBytes: 1 << 20, MaxAge: time.Hour})
	old, young := parked(t, m, 10), parked(t, m, 10)
	_, idle := live(t, m, 10)
	backdate(t, m, old, 61*time.Minute)
	backdate(t, m, young, 50*time.Minute)
	backdate(t, m, idle, 61*time.Minute)
	wantChunks(t, m, young, idle, parked(t, m, 10))
}

func TestCrashAfterALongIdleIsNotOld(t *testing.T) {
	for _, recovered := range []bool{false, true} {
		t.Run(fmt.Sprint("recovered=", recovered), func(t *testing.T) {
			m := create(t, roomy)
			w, n := live(t, m, 10)
			check(t, w.Sync())
			backdate(t, m, n, 48*time.Hour)
			check(t, w.Put(10, oneBlock))
			die(t, w)
			if recovered {
				check(t, m.Recover(allIntact))
			}
			_, err := m.Trim(Limits{MaxAge: time.Hour})
			check(t, err)
			wantChunks(t, m, n)
		})
	}
}

func TestRemoveSparesWhatIsLiveOrHasGrown(t *testing.T) {
	m := create(t, roomy)
	doomed, grown := parked(t, m, 10), parked(t, m, 10)
	_, held := live(t, m, 10)
	listed := list(t, m).Chunks
	w := m.NewWriter(0)
	w.Resume(acceptAny)
	check(t, w.Put(10, oneBlock))
	check(t, w.Close())
	unlisted := parked(t, m, 10)

	freed, err := m.Remove(listed)
	check(t, err)
	wantChunks(t, m, grown, held, unlisted)
	if _, err := os.Stat(m.path(doomed)); !os.IsNotExist(err) || freed.Chunks != 1 {
		t.Errorf("freed %+v, and the file gives %v", freed, err)
	}
}

func TestLiveChunkWithADamagedHeaderIsNotEvicted(t *testing.T) {
	for _, offset := range []int64{0, statusOffset} {
		m := create(t, roomy)
		w, n := live(t, m, 10)
		_, err := w.current.file.WriteAt([]byte("garbage"), offset)
		check(t, err)
		_, err = m.Trim(Limits{MaxBytes: 1})
		check(t, err)
		wantChunks(t, m, n)
	}
}

func TestFastWritersLeaveRoomForEachOtherAndForHistory(t *testing.T) {
	const budget = 8 << 20
	m := create(t, Limits{MaxBytes: budget})
	for range 12 { // each has a chunk and a spare, and wants both as large as can be
		for range 2 {
			c, err := m.create(0, 0, budget)
			check(t, err)
			t.Cleanup(func() { check(t, c.close()) })
		}
	}
	if claims := list(t, m).liveClaims(); claims < budget/2 || claims > budget*3/4 {
		t.Errorf("they claim %d bytes of %d", claims, budget)
	}
}

func TestEvictAsksKeepAndTakesWhatIsAttached(t *testing.T) {
	m := create(t, roomy)
	kept, gone := parked(t, m, 10), parked(t, m, 10)
	ofKept, ofGone := parked(t, m, 10), parked(t, m, 10)
	m = open(t, m.dir, &Options{
		Keep:       func(c Info) bool { return c.Number == kept },
		AttachedTo: func(c Info) Number { return map[Number]Number{ofKept: kept, ofGone: gone}[c.Number] },
	})
	_, err := m.Evict([]Info{info(t, m, kept), info(t, m, gone), info(t, m, ofKept)})
	check(t, err)
	wantChunks(t, m, kept, ofKept)
}

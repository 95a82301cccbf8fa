package mmapring_test

import (
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
)

func TestClearNeverRewindsNorHidesLaterWrites(t *testing.T) {
	f := create(t, smallBudget)
	old := f.addMany(40, 1000)
	check(t, f.neighbour().Clear())
	f.wantBlocks()

	later := f.addMany(40, 1000)
	if last := old[len(old)-1]; later[0].index != last.next() {
		t.Errorf("wrote %v after %v, in a chunk that is live", later[0], last)
	}
	f.wantBlocks(later...)
	for _, block := range old {
		_, err := f.ReadAt(block.index)
		wantError(t, err, mmapring.ErrEvicted)
	}
	if s := f.state(); s.Pushed != 80 || s.Cleared != 40 {
		t.Errorf("state is %+v", s)
	}
}

func TestNumbersAreNotReusedAfterClearingEverything(t *testing.T) {
	f := create(t, smallBudget)
	var last chunkmgr.Number
	for round := range uint64(3) {
		block := f.add([]byte("x"))
		if block.index.Chunk() <= last {
			t.Fatalf("wrote %v after chunk %d", block, last)
		}
		last = block.index.Chunk()
		check(t, f.Close())
		check(t, f.Clear())
		listing, err := f.chunks.List()
		check(t, err)
		if s := f.state(); len(listing.Chunks) > 0 || s != (mmapring.State{Pushed: round + 1, Cleared: round + 1}) {
			t.Fatalf("%d chunks are left, and the state is %+v", len(listing.Chunks), s)
		}
		f = f.neighbour()
	}
}

func TestClearBeforeEveryKindOfPosition(t *testing.T) {
	for _, closed := range []bool{false, true} {
		f := create(t, smallBudget)
		blocks := f.addMany(12, 5000) // three to a chunk
		if closed {
			check(t, f.Close())
		}
		for _, block := range blocks {
			for _, before := range []mmapring.BlockIndex{block.index, block.index + 1, block.next(), 0} {
				check(t, f.ClearBefore(before))
				blocks = without(blocks, func(w written) bool { return w.index < before })
				f.wantBlocks(blocks...)
			}
			if at, clamped, err := f.Seek(t.Context(), block.index); !clamped || err != nil || at != f.state().Start {
				t.Errorf("Seek to a cleared block gave %v, %v, %v", at, clamped, err)
			}
		}
		if s := f.state(); s.Pushed != 12 || s.Cleared != 12 {
			t.Errorf("state is %+v", s)
		}
	}
}

func TestClearBeforeSparesLaterWritesWithLowerIndices(t *testing.T) {
	slow := create(t, smallBudget)
	slow.add([]byte("slow"))
	fast := slow.neighbour()
	fastBlocks := fast.addMany(2, 10)
	check(t, fast.ClearBefore(fastBlocks[1].index))
	slow.wantBlocks(slow.add([]byte("later, but lower")), fastBlocks[1])
}

func TestClearedBlocksStayHiddenInAResumedChunk(t *testing.T) {
	f := create(t, smallBudget)
	blocks := f.addMany(3, 10)
	check(t, f.Close())
	check(t, f.ClearBefore(blocks[2].index))
	f.wantBlocks(blocks[2], f.neighbour().add([]byte("resumed")))
}

func TestClearedBlocksAreCountedOnceWhenTheirChunkIsEvicted(t *testing.T) {
	f := create(t, chunkmgr.MinMaxBytes)
	check(t, f.ClearBefore(f.addMany(5, 1000)[3].index))
	later := f.addMany(300, 1000)
	check(t, f.Close())
	s := f.state()
	if s.Pushed != 305 || s.Cleared <= 5 {
		t.Fatalf("state is %+v", s)
	}
	f.wantBlocks(later[s.Cleared-5:]...)
}

package mmapring_test

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
)

func TestFramingAtBoundarySizes(t *testing.T) {
	f := create(t, chunkmgr.DefaultMaxBytes)
	var all []written
	for _, c := range []struct{ size, prefix int }{{1, 1}, {127, 1}, {128, 2}, {16383, 2}, {16384, 3}, {1<<21 - 1, 3}, {1 << 21, 4}} {
		block := f.add(noise(1, c.size))
		all = append(all, block)
		entry, err := f.ReadAt(block.index)
		check(t, err)
		wantSame(t, []written{{block.index, entry}}, []written{block})

		// The bytes are built here as the format describes them, so that it cannot drift.
		want := append(binary.AppendUvarint(nil, uint64(c.size)), block.entry...)
		seed := uint32(block.index.Chunk())*0x9E3779B1 ^ block.index.Offset()
		want = binary.LittleEndian.AppendUint32(want, crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), want))
		file, err := os.ReadFile(f.path(block.index.Chunk()))
		check(t, err)
		if got := mmapring.BlockSize(c.size); got != c.prefix+c.size+4 {
			t.Errorf("BlockSize(%d) = %d", c.size, got)
		}
		if !slices.Equal(file[block.index.Offset():][:len(want)], want) {
			t.Errorf("an entry of %d bytes is not framed as size, entry, checksum", c.size)
		}
	}
	f.wantBlocks(all...)
}

func TestEntryThatExactlyFillsAChunk(t *testing.T) {
	if os.Getpagesize() > smallChunk {
		t.Skip("chunks are larger on this machine")
	}
	for excess := range 2 {
		f := create(t, smallBudget)
		first := f.add([]byte("first"))
		const framing = 2 + 4
		filler := f.add(noise(1, smallChunk-int(first.next().Offset())-framing+excess))
		if fitted := filler.index == first.next(); fitted != (excess == 0) {
			t.Errorf("with %d bytes too many, it went to %v", excess, filler)
		}
		last := f.add([]byte("x"))
		if excess == 0 && last.index.Chunk() == filler.index.Chunk() {
			t.Errorf("a full chunk took %v", last)
		}
		f.wantBlocks(first, filler, last)
	}
}

func TestEntryLargerThanAChunk(t *testing.T) {
	f := create(t, smallBudget)
	f.wantBlocks(f.add([]byte("before")), f.add(noise(1, 20*smallChunk)), f.add([]byte("after")))
}

func TestRefusedEntryCostsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		size int
		want error
	}{
		"empty":                  {0, mmapring.ErrEmptyEntry},
		"negative":               {-1, mmapring.ErrEmptyEntry},
		"nearly the budget":      {smallBudget - 1000, chunkmgr.ErrFull},
		"larger than the budget": {smallBudget + 1, chunkmgr.ErrTooLarge},
		"larger than any write":  {chunkmgr.MaxWrite + 1, chunkmgr.ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			f := create(t, smallBudget)
			before := f.addMany(50, 1000)
			index, err := f.Reserve(c.size, func([]byte) int { panic("filled") })
			wantError(t, err, c.want)
			if index != 0 {
				t.Errorf("got index %v with the error", index)
			}
			f.wantBlocks(append(before, f.add([]byte("after")))...)
		})
	}
}

func TestFailedFillPublishesNothing(t *testing.T) {
	for name, size := range map[string]int{"in the same chunk": 100, "in a new chunk": 2 * smallChunk} {
		t.Run(name, func(t *testing.T) {
			f := create(t, smallBudget)
			before := f.add([]byte("before"))
			for _, wrong := range []int{0, size - 1, size + 1} {
				_, err := f.Reserve(size, func(entry []byte) int { copy(entry, noise(1, size)); return wrong })
				wantError(t, err, mmapring.ErrShortFill)
			}
			func() {
				defer func() {
					if cause := recover(); cause != "in fill" {
						t.Errorf("recovered %v", cause)
					}
				}()
				_, _ = f.Reserve(size, func(entry []byte) int { copy(entry, noise(2, size)); panic("in fill") })
			}()
			f.wantBlocks(before)
			all := []written{before, f.add([]byte("after")), f.add(noise(3, size))}
			check(t, f.Close())
			f.neighbour().wantBlocks(all...)
		})
	}
}

func TestBlockIsInvisibleWhileItIsFilled(t *testing.T) {
	f := create(t, smallBudget)
	before, reader := f.add([]byte("before")), f.neighbour()
	index, err := f.Reserve(5, func(entry []byte) int {
		defer reader.wantBlocks(before)
		if cap(entry) != 5 {
			t.Errorf("a fill of 5 bytes can reach %d", cap(entry))
		}
		return copy(entry, "after")
	})
	check(t, err)
	reader.wantBlocks(before, written{index, []byte("after")})
}

func TestAppendAllocatesNothing(t *testing.T) {
	f, entry := create(t, chunkmgr.DefaultMaxBytes), make([]byte, 32)
	f.add(entry)
	// Reserving more disk does allocate, once in many blocks; the average rounds down.
	if n := testing.AllocsPerRun(5000, func() { _, _ = f.Append(entry) }); n != 0 {
		t.Errorf("Append allocates %v times", n)
	}
	if pushed := f.state().Pushed; pushed != 5002 {
		t.Errorf("pushed %d blocks", pushed)
	}
}

func TestWriterPublishesABatchWholeOrNotAtAll(t *testing.T) {
	f := create(t, smallBudget)
	w := f.NewWriter(7)
	a, b := []byte("a"), []byte("b")
	_, err := w.Append(a)
	wantError(t, err, chunkmgr.ErrNoRoom)
	last, err := w.Rotate(a, b)
	check(t, err)
	_, err = w.Append(a, nil)
	wantError(t, err, mmapring.ErrEmptyEntry)
	_, err = w.Append(a, make([]byte, 8*smallChunk))
	wantError(t, err, chunkmgr.ErrNoRoom)
	_, err = w.Rotate(a, make([]byte, smallBudget))
	wantError(t, err, chunkmgr.ErrTooLarge)

	second := written{last, b}
	if w.End() != second.next() {
		t.Errorf("End is %v after %v", w.End(), second)
	}
	check(t, w.Close())
	f.wantBlocks(written{mmapring.IndexOf(last.Chunk(), chunkmgr.HeaderSize), a}, second)
}

func TestGoroutinesShareARing(t *testing.T) {
	f := create(t, 8<<20)
	var work sync.WaitGroup
	results := make([][]written, 4)
	for g := range results {
		work.Go(func() {
			for i := range 1500 {
				entry := noise(uint64(g), 1+i%400)
				index, err := f.Append(entry)
				if err == nil && i%300 == 0 {
					err = f.Sync()
				}
				if err != nil {
					t.Error(err)
					return
				}
				results[g] = append(results[g], written{index, entry})
			}
		})
	}
	work.Wait()
	for _, own := range results {
		if !slices.IsSortedFunc(own, byIndex) {
			t.Error("the indices of one goroutine fell")
		}
	}
	f.wantBlocks(slices.SortedFunc(slices.Values(slices.Concat(results...)), byIndex)...)
}

func byIndex(a, b written) int { return cmp.Compare(a.index, b.index) }

func TestClosedRingReadsButDoesNotWrite(t *testing.T) {
	f := create(t, smallBudget)
	block := f.add([]byte("kept"))
	check(t, f.Close())
	_, err := f.Append([]byte("late"))
	wantError(t, err, chunkmgr.ErrClosed)
	f.wantBlocks(block)
}

func TestNextRingGoesOnInTheSameChunk(t *testing.T) {
	f := create(t, smallBudget)
	first := f.add([]byte("first"))
	check(t, f.Close())
	second := f.neighbour().add([]byte("second"))
	if second.index != first.next() {
		t.Errorf("wrote %v after %v", second, first)
	}
	f.wantBlocks(first, second)
}

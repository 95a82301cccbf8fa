package mmapring_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
)

// overflowed returns a closed ring that has evicted, the blocks it lost and those it kept.
func overflowed(t *testing.T) (f *fixture, lost, kept []written) {
	t.Helper()
	f = create(t, chunkmgr.MinMaxBytes)
	all := f.addMany(400, 1000)
	check(t, f.Close())
	cleared := f.state().Cleared
	if cleared == 0 || cleared > 300 {
		t.Fatalf("evicted %d of 400 blocks", cleared)
	}
	return f, all[:cleared], all[cleared:]
}

func TestReadAtTellsItsFailuresApart(t *testing.T) {
	f, lost, kept := overflowed(t)
	last, damaged := kept[len(kept)-1], kept[20]
	f.flip(damaged.index, 800)
	for name, c := range map[string]struct {
		index mmapring.BlockIndex
		want  error
	}{
		"zero":           {0, mmapring.ErrBadIndex},
		"chunk zero":     {chunkmgr.HeaderSize, mmapring.ErrBadIndex},
		"in a header":    {mmapring.IndexOf(last.index.Chunk(), 8), mmapring.ErrBadIndex},
		"mid-block":      {kept[1].index + 1, mmapring.ErrBadIndex},
		"after damage":   {kept[21].index + 1, mmapring.ErrBadIndex},
		"at the end":     {last.next(), mmapring.ErrBadIndex},
		"past the end":   {mmapring.IndexOf(last.index.Chunk(), math.MaxUint32), mmapring.ErrBadIndex},
		"a future chunk": {mmapring.IndexOf(last.index.Chunk()+5, chunkmgr.HeaderSize), mmapring.ErrBadIndex},
		"the highest":    {math.MaxUint64, mmapring.ErrBadIndex},
		"evicted first":  {lost[0].index, mmapring.ErrEvicted},
		"evicted last":   {lost[len(lost)-1].index, mmapring.ErrEvicted},
		"damaged":        {damaged.index, chunkmgr.ErrDamaged},
	} {
		entry, err := f.ReadAt(c.index)
		for _, kind := range []error{mmapring.ErrBadIndex, mmapring.ErrEvicted, chunkmgr.ErrDamaged} {
			if entry != nil || errors.Is(err, kind) != errors.Is(c.want, kind) {
				t.Errorf("%s: got %d bytes and error %v, want %v", name, len(entry), err, c.want)
			}
		}
	}
}

func TestBlockInsideAnEntryIsNoBlock(t *testing.T) {
	f := create(t, smallBudget)
	inner := f.add([]byte("inner"))
	var framed []byte
	f.edit(inner.index, mmapring.BlockSize(5), func(b []byte) { framed = slices.Clone(b) })
	_, err := f.ReadAt(f.add(framed).index + 1)
	wantError(t, err, mmapring.ErrBadIndex)
}

func TestEvictionKeepsTheNewestAndCountsTheRest(t *testing.T) {
	f, lost, kept := overflowed(t)
	reader := f.neighbour()
	reader.wantBlocks(kept...)
	if s := reader.state(); s.Pushed != 400 || s.Cleared != uint64(len(lost)) {
		t.Errorf("state is %+v", s)
	}
}

func TestBlocksAndSeekFromAnywhere(t *testing.T) {
	f, lost, kept := overflowed(t)
	end := kept[len(kept)-1].next()
	secondChunk := slices.IndexFunc(kept, func(w written) bool { return w.index.Chunk() != kept[0].index.Chunk() })
	for name, c := range map[string]struct {
		from    mmapring.BlockIndex
		want    []written
		clamped bool
	}{
		"zero":               {0, kept, false},
		"evicted":            {lost[3].index, kept, true},
		"a block":            {kept[5].index, kept[5:], false},
		"mid-block":          {kept[5].index + 1, kept[6:], false},
		"the end of a chunk": {kept[secondChunk-1].next(), kept[secondChunk:], false},
		"the end":            {end, nil, false},
		"the future":         {math.MaxUint64, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := f.readFrom(c.from)
			wantSame(t, got, c.want)
			want := end
			if len(c.want) > 0 {
				want = c.want[0].index
			}
			if at, clamped, err := f.Seek(t.Context(), c.from); at != want || clamped != c.clamped || err != nil {
				t.Errorf("Seek gave %v, %v, %v; want %v, %v", at, clamped, err, want, c.clamped)
			}
		})
	}
}

func TestCancelledIterationSaysSo(t *testing.T) {
	f, _, kept := overflowed(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var count int
	var last error
	for _, last = range f.Blocks(ctx, 0) {
		count++
		cancel()
	}
	wantError(t, last, context.Canceled)
	if count >= len(kept) {
		t.Errorf("it went on through all %d blocks", count)
	}
}

func TestEvictionDuringIterationIsNoError(t *testing.T) {
	f, _, kept := overflowed(t)
	var got []written
	for block, err := range f.Blocks(t.Context(), 0) {
		check(t, err)
		if got = append(got, written{block.Index, slices.Clone(block.Entry)}); len(got) == 1 {
			check(t, f.neighbour().Clear())
		}
	}
	wantSame(t, got, without(kept, func(w written) bool { return w.index.Chunk() != kept[0].index.Chunk() }))
}

func TestReaderRacingEvictionSeesNoDamage(t *testing.T) {
	f := create(t, chunkmgr.MinMaxBytes)
	const each = 1200
	var work sync.WaitGroup
	for range 2 {
		writer := f.neighbour()
		work.Go(func() {
			for i := range each {
				if _, err := writer.Append(noise(0, 500+i%500)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	done := make(chan struct{})
	go func() { work.Wait(); close(done) }()
	defer work.Wait()
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		blocks, damage := f.readFrom(0)
		if len(damage) > 0 {
			t.Fatal(damage)
		}
		for _, block := range blocks {
			wantSame(t, []written{block}, []written{{block.index, noise(0, len(block.entry))}})
		}
		unborn := mmapring.IndexOf(f.state().End.Chunk()+1, chunkmgr.HeaderSize)
		if _, err := f.ReadAt(unborn); errors.Is(err, chunkmgr.ErrDamaged) {
			t.Fatal(err)
		}
	}
	if s := f.state(); s.Pushed != 2*each || s.Cleared == 0 {
		t.Errorf("after %d writes the state is %+v", 2*each, s)
	}
}

func TestIndexKeepsItsDigitsInJSON(t *testing.T) {
	text, err := json.Marshal(mmapring.BlockIndex(math.MaxUint64))
	check(t, err)
	var back mmapring.BlockIndex
	check(t, json.Unmarshal(text, &back))
	if string(text) != `"18446744073709551615"` || back != math.MaxUint64 {
		t.Errorf("got %s, and %v back", text, back)
	}
	if back.UnmarshalText([]byte("-1")) == nil {
		t.Error("-1 was taken for an index")
	}
}

package mmapring_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
)

const (
	smallBudget = 1 << 20
	smallChunk  = 16 << 10 // the capacity of a chunk under smallBudget
)

// A fixture is a Ring as one process has it.
type fixture struct {
	*mmapring.Ring
	t      *testing.T
	chunks *chunkmgr.Manager
}

// A written block is one that the ring has acknowledged.
type written struct {
	index mmapring.BlockIndex
	entry []byte
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func create(t *testing.T, budget int64) *fixture {
	t.Helper()
	f := open(t, t.TempDir())
	_, err := f.chunks.SetLimits(chunkmgr.Limits{MaxBytes: budget})
	check(t, err)
	return f
}

func open(t *testing.T, dir string) *fixture {
	t.Helper()
	m, err := chunkmgr.Open(dir, nil)
	check(t, err)
	f := &fixture{Ring: mmapring.New(m), t: t, chunks: m}
	t.Cleanup(func() {
		if err := f.Close(); err != nil && !errors.Is(err, chunkmgr.ErrClosed) {
			t.Error(err)
		}
	})
	return f
}

// neighbour opens the same directory again. It shares no memory and no lock with f.
func (f *fixture) neighbour() *fixture { return open(f.t, f.chunks.Dir()) }

// snapshot copies the files as they are, which is what killing the writer would leave.
func (f *fixture) snapshot() *fixture {
	f.t.Helper()
	dir := f.t.TempDir()
	check(f.t, os.CopyFS(dir, os.DirFS(f.chunks.Dir())))
	return open(f.t, dir)
}

// noise returns bytes that depend only on the arguments.
func noise(seed uint64, size int) []byte {
	b, random := make([]byte, size), rand.New(rand.NewPCG(seed, uint64(size)))
	for i := range b {
		b[i] = byte(random.Uint32())
	}
	return b
}

func (f *fixture) add(entry []byte) written {
	f.t.Helper()
	index, err := f.Append(entry)
	check(f.t, err)
	return written{index, entry}
}

func (f *fixture) addMany(count, size int) (blocks []written) {
	f.t.Helper()
	for i := range count {
		blocks = append(blocks, f.add(noise(uint64(i), size)))
	}
	return blocks
}

func (f *fixture) readFrom(from mmapring.BlockIndex) (blocks []written, damage []*chunkmgr.DamageError) {
	f.t.Helper()
	for block, err := range f.Blocks(f.t.Context(), from) {
		if d, ok := errors.AsType[*chunkmgr.DamageError](err); ok {
			damage = append(damage, d)
			continue
		}
		check(f.t, err)
		blocks = append(blocks, written{block.Index, bytes.Clone(block.Entry)})
	}
	return blocks, damage
}

func (f *fixture) state() mmapring.State {
	f.t.Helper()
	state, err := f.State()
	check(f.t, err)
	return state
}

// wantBlocks checks that the ring is undamaged, holds just these blocks, and says so.
func (f *fixture) wantBlocks(want ...written) {
	f.t.Helper()
	got, damage := f.readFrom(0)
	if len(damage) > 0 {
		f.t.Fatal(damage)
	}
	wantSame(f.t, got, want)
	var start, end mmapring.BlockIndex
	if len(want) > 0 {
		start, end = want[0].index, want[len(want)-1].next()
	}
	if s := f.state(); s.Start != start || s.End != end || s.Pushed-s.Cleared != uint64(len(want)) {
		f.t.Fatalf("state is %+v, want %d blocks from %v to %v", s, len(want), start, end)
	}
}

func wantSame(t *testing.T, got, want []written) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i].index != want[i].index || !bytes.Equal(got[i].entry, want[i].entry) {
			t.Fatalf("block %d of %d is %v, want %v of %d", i, len(got), got[i], want[i], len(want))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d blocks, want %d", len(got), len(want))
	}
}

func (w written) String() string {
	return fmt.Sprintf("%d bytes at %d:%d", len(w.entry), w.index.Chunk(), w.index.Offset())
}

func (w written) next() mmapring.BlockIndex {
	return w.index + mmapring.BlockIndex(mmapring.BlockSize(len(w.entry)))
}

func without(blocks []written, drop func(written) bool) []written {
	return slices.DeleteFunc(slices.Clone(blocks), drop)
}

func (f *fixture) path(n chunkmgr.Number) string {
	return filepath.Join(f.chunks.Dir(), "chunks", fmt.Sprintf("%010d.chunk", n))
}

func (f *fixture) info(n chunkmgr.Number) chunkmgr.Info {
	f.t.Helper()
	chunk, err := f.chunks.OpenChunk(n)
	check(f.t, err)
	defer chunk.Close()
	return chunk.Info
}

// edit changes some bytes of a chunk's file in place.
func (f *fixture) edit(at mmapring.BlockIndex, size int, change func([]byte)) {
	f.t.Helper()
	file, err := os.OpenFile(f.path(at.Chunk()), os.O_RDWR, 0)
	check(f.t, err)
	b := make([]byte, size)
	_, err = file.ReadAt(b, int64(at.Offset()))
	check(f.t, err)
	change(b)
	_, err = file.WriteAt(b, int64(at.Offset()))
	check(f.t, errors.Join(err, file.Close()))
}

// flip inverts a bit, counted from an index.
func (f *fixture) flip(from mmapring.BlockIndex, bit int) {
	f.t.Helper()
	f.edit(from+mmapring.BlockIndex(bit/8), 1, func(b []byte) { b[0] ^= 1 << (bit % 8) })
}

func (f *fixture) zero(block written) {
	f.t.Helper()
	f.edit(block.index, mmapring.BlockSize(len(block.entry)), func(b []byte) { clear(b) })
}

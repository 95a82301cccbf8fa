package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/profstore/profstore/store"
)

const spreadProfiles = 20

// spreadStore returns a closed store in which no two profiles share a chunk.
func spreadStore(t *testing.T) (dir string) {
	st := newStore(t, 8<<20)
	for i := range spreadProfiles {
		record(t, st, imported(noise(seeded(i))), cpuAt(10*i, 1<<i))
	}
	check(t, st.Close())
	return st.Dir()
}

func readsFor(t *testing.T, dir string, q store.Query, want int64) uint64 {
	t.Helper()
	st := reader(t, dir)
	tree, err := st.CallTree(t.Context(), q)
	if check(t, err); tree.Total != want {
		t.Errorf("the total is %d, want %d", tree.Total, want)
	}
	return st.ChunkReads()
}

func TestIndexLetsQueriesSkipChunks(t *testing.T) {
	t.Parallel()
	dir := spreadStore(t)
	for _, q := range []store.Query{window(30, 31), {Sessions: []store.SessionID{4}}, {Name: noise(seeded(3))}} {
		if reads := readsFor(t, dir, q, 1<<3); reads > 2 {
			t.Errorf("%+v: %d chunk reads for one chunk", q, reads)
		}
	}
	st := reader(t, dir)
	if sessionsOf(t, st); st.ChunkReads() != 0 {
		t.Errorf("listing the sessions took %d chunk reads", st.ChunkReads())
	}

	check(t, os.Remove(filepath.Join(dir, "index.db")))
	if reads := readsFor(t, dir, window(30, 31), 1<<3); reads < spreadProfiles {
		t.Errorf("only %d chunk reads were counted with no index", reads)
	}
}

func TestDamagedIndexChangesNoAnswerAndIsRebuilt(t *testing.T) {
	t.Parallel()
	dir, page := spreadStore(t), os.Getpagesize()
	path, want := filepath.Join(dir, "index.db"), sessionsOf(t, reader(t, dir))
	sound, err := os.ReadFile(path)
	check(t, err)
	cases := [][]byte{[]byte("not a database"), sound[:len(sound)/2], sound[:2*page]}
	r := seeded(1)
	for from := 0; from < len(sound); from += page {
		zeroed, garbled := bytes.Clone(sound), bytes.Clone(sound)
		clear(zeroed[from : from+page])
		for range 40 {
			garbled[from+r.IntN(page/4)] = byte(r.Uint32())
		}
		cases = append(cases, zeroed, garbled)
	}
	for i, damaged := range cases {
		check(t, os.WriteFile(path, damaged, 0o600))
		if got := sessionsOf(t, reader(t, dir)); !reflect.DeepEqual(got, want) {
			t.Fatalf("case %d: got %+v, want %+v", i, got, want)
		}
		readsFor(t, dir, store.Query{}, 1<<spreadProfiles-1)

		check(t, open(t, dir, nil).Close())
		if reads := readsFor(t, dir, window(30, 31), 1<<3); reads > 2 {
			t.Errorf("case %d: %d chunk reads after a writer had the chance to rebuild", i, reads)
		}
	}
}

func TestDamagedChunkGivesAPartialAnswerThatNamesIt(t *testing.T) {
	t.Parallel()
	dir := spreadStore(t)
	chunks, err := filepath.Glob(filepath.Join(dir, "chunks", "*"))
	check(t, err)
	check(t, os.Remove(chunks[1]))
	check(t, os.Truncate(chunks[3], 0))

	st := open(t, dir, nil)
	record(t, st, named("api"), cpuAt(0, 1<<spreadProfiles))
	tree, err := st.CallTree(t.Context(), store.Query{})
	wantError(t, err, store.ErrPartial, filepath.Base(chunks[1]), filepath.Base(chunks[3]))
	wantError(t, err, store.ErrDamaged)
	if want := int64(2<<spreadProfiles - 1 - 1<<1 - 1<<3); tree.Total != want {
		t.Errorf("the total is %d, want %d", tree.Total, want)
	}
}

package store_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store"
)

func chunkPath(dir string, i store.BlockIndex) string {
	return filepath.Join(dir, "chunks", fmt.Sprintf("%010d.chunk", i.Chunk()))
}

func damageIn(t *testing.T, dir string) []store.Damage {
	t.Helper()
	found, err := reader(t, dir).Verify(t.Context())
	check(t, err)
	return found.Damage
}

func wantNoDamage(t *testing.T, dir string) {
	t.Helper()
	if damage := damageIn(t, dir); len(damage) > 0 {
		t.Fatalf("got %+v", damage)
	}
}

func garble(t *testing.T, dir string, i store.BlockIndex) {
	t.Helper()
	b, err := os.ReadFile(chunkPath(dir, i))
	check(t, err)
	b[i.Offset()+3] ^= 0x10
	check(t, os.WriteFile(chunkPath(dir, i), b, 0o600))
}

func TestLostMetaFileIsSalvagedAndNoIDComesAgain(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(path string) error{
		"missing":       os.Remove,
		"empty":         func(path string) error { return os.Truncate(path, 0) },
		"cut":           func(path string) error { return os.Truncate(path, 20) },
		"with its copy": func(path string) error { return errors.Join(os.Remove(path), os.Remove(path+".lock")) },
	} {
		t.Run(name, func(t *testing.T) {
			st := newStore(t, smallBudget)
			dir := st.Dir()
			kept, _ := record(t, st, named("api"), cpuAt(0, 5))
			pruned, block := recordRaw(t, st, "web", 40<<10)
			_, _, err := st.PruneSessions(t.Context(), pruned)
			check(t, errors.Join(err, st.Pin(t.Context(), kept)))
			before := statsOf(t, st)
			check(t, errors.Join(st.Close(), lose(filepath.Join(dir, "meta"))))

			files := filesIn(t, dir)
			tree, err := reader(t, dir).CallTree(t.Context(), store.Query{})
			wantError(t, err, store.ErrPartial, filepath.Join(dir, "meta"))
			if damage := damageIn(t, dir); tree.Total != 5 || len(damage) != 1 || !damage[0].Rebuildable || !maps.Equal(filesIn(t, dir), files) {
				t.Errorf("got the total %d and %+v, or a reader wrote", tree.Total, damage)
			}
			backup := filepath.Join(t.TempDir(), "backup")
			check(t, reader(t, dir).Backup(t.Context(), backup))

			for _, dir := range []string{dir, backup} {
				st = open(t, dir, nil)
				if id, next := recordRaw(t, st, "web", 1<<10); id <= pruned || next.Chunk() <= block.Chunk()+3 {
					t.Errorf("session %v and block %v came after %v and %v", id, next, pruned, block)
				}
				wantError(t, errorOf(st.ReadAt(block)), store.ErrEvicted)
				wantTotal(t, st, store.Query{}, 5)
				wantNoDamage(t, dir)
				after, hadCopy := statsOf(t, st), name != "with its copy"
				if after.ID != before.ID || hadCopy && (after.Limits != before.Limits || !sessionsOf(t, st)[0].Pinned) {
					t.Errorf("got %+v, want the ID, the limits and the pin of %+v", after, before)
				}
			}
		})
	}
}

func TestWriterGoesOnWhenItsMetaFileIsDeleted(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	s := start(t, st, named("api"))
	fill(t, s, 1<<10)
	check(t, os.Remove(filepath.Join(st.Dir(), "meta")))
	fill(t, s, 99<<10)
	check(t, s.Close())
	wantNoDamage(t, st.Dir())
	if got := sessionsOf(t, st)[0].RawBlocks; got != 100 {
		t.Errorf("%d blocks are left of 100", got)
	}
}

func TestChunkDeletedUnderItsWriterFailsTheSyncAndCanBeGivenUp(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not delete a file that is open")
	}
	st := newStore(t, 0)
	s := start(t, st, named("api"))
	lost, err := s.Append([]byte("lost"))
	check(t, errors.Join(err, os.Remove(chunkPath(st.Dir(), lost))))
	wantError(t, s.Sync(), store.ErrDamaged, "deleted", chunkPath(st.Dir(), lost))

	next, err := s.Append([]byte("kept"))
	check(t, err)
	_ = s.Close() // it may tell of the loss once more
	wantError(t, errorOf(st.Stats(t.Context())), store.ErrPartial, "missing")
	if freed, err := st.PruneLost(t.Context()); err != nil || freed.Chunks != 1 {
		t.Fatalf("got %+v, %v", freed, err)
	}
	wantNoDamage(t, st.Dir())
	wantError(t, errorOf(st.ReadAt(lost)), store.ErrEvicted)
	check(t, errorOf(st.ReadAt(next)))
}

func TestOnlyChunksWithNothingLeftAreGivenUp(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	_, cut := recordRaw(t, st, "cut", 1<<10)
	_, header := recordRaw(t, st, "header", 1<<10)
	_, block := recordRaw(t, st, "block", 2<<10)
	check(t, os.Truncate(chunkPath(st.Dir(), cut), 110))
	garble(t, st.Dir(), header>>32<<32|20) // in the store's ID
	garble(t, st.Dir(), block)
	if freed, err := st.PruneLost(t.Context()); err != nil || freed.Chunks != 1 {
		t.Fatalf("got %+v, %v", freed, err)
	}
	wantError(t, errorOf(st.ReadAt(cut)), store.ErrEvicted)
	check(t, errorOf(st.ReadAt(header)))
	if damage := damageIn(t, st.Dir()); len(damage) != 2 {
		t.Errorf("got %+v", damage)
	}
}

func TestOnlyOneOfRacingImportsReopensASession(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	id, _ := record(t, st, imported("api"), cpuAt(0, 1))
	for range 5 {
		var racers sync.WaitGroup
		won := make([]*store.Session, 4)
		for i := range won {
			own := open(t, st.Dir(), nil)
			racers.Go(func() {
				var err error
				if won[i], err = own.ReopenSession(t.Context(), id); err != nil && !errors.Is(err, store.ErrInvalid) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		if won = slices.DeleteFunc(won, func(s *store.Session) bool { return s == nil }); len(won) != 1 {
			t.Fatalf("%d imports got in", len(won))
		}
		check(t, won[0].Close())
	}
}

func TestVerifyNamesALostDefinitionAndWhatUsedIt(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	record(t, st, named("bystander"), cpuAt(0, 100))
	id, receipts := record(t, st, named("api"), cpuAt(0, 1), profileOf(store.CPU, cpuTime, 1, stacks{"f": 2}), profileOf(store.CPU, cpuTime, 2, stacks{"g": 4}))
	var symbols []store.BlockIndex
	for _, r := range collect(t, st.Records(t.Context(), store.Query{Name: "api"})) {
		if r.Kind == "symbols" {
			symbols = append(symbols, r.Index)
		}
	}
	check(t, st.Close())
	garble(t, st.Dir(), symbols[1])

	// Had g taken the place of f, the answer would look sound.
	tree, err := reader(t, st.Dir()).CallTree(t.Context(), store.Query{})
	if wantError(t, err, store.ErrPartial); tree.Total != 101 {
		t.Errorf("the total is %d, want 101", tree.Total)
	}
	var got []store.BlockIndex
	for _, d := range damageIn(t, st.Dir()) {
		got = append(got, symbols[1]>>32<<32|store.BlockIndex(d.Offset))
		if d.Path != chunkPath(st.Dir(), symbols[1]) || !slices.Equal(d.Sessions, []store.SessionID{id}) {
			t.Errorf("got %+v", d)
		}
	}
	if want := []store.BlockIndex{symbols[1], receipts[1].Index, symbols[2], receipts[2].Index}; !slices.Equal(got, want) {
		t.Errorf("got damage at %v, want %v", got, want)
	}
}

func TestReindexMendsAFalseEntryAndAnOutdatedMetaFile(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	dir, metaPath := st.Dir(), filepath.Join(st.Dir(), "meta")
	outdated, err := os.ReadFile(metaPath)
	check(t, err)
	id, _ := record(t, st, named("api"), cpuAt(0, 1))
	check(t, st.Close())
	want := sessionsOf(t, reader(t, dir))

	x := index.At(filepath.Join(dir, "index.db"))
	entries, err := x.Load(func(index.ChunkNumber) bool { return true })
	check(t, err)
	entries[1].Sessions[0].Counts.Profiles++
	check(t, x.Update([]*index.Chunk{entries[1]}, func(index.ChunkNumber) bool { return false }, 1<<20))
	check(t, os.WriteFile(metaPath, outdated, 0o600))
	if damage := damageIn(t, dir); len(damage) != 2 || filepath.Base(damage[0].Path) != "index.db" || damage[1].Path != metaPath {
		t.Fatalf("got %+v", damage)
	}

	st = open(t, dir, nil)
	check(t, st.Reindex(t.Context()))
	wantNoDamage(t, dir)
	if got := sessionsOf(t, st); !reflect.DeepEqual(got, want) || start(t, st, named("api")).ID() <= id {
		t.Errorf("got %+v, want %+v and a new ID", got, want)
	}
}

func TestBackupKeepsCrashesPinsTombstonesAndDamage(t *testing.T) {
	t.Parallel()
	ctx, st := t.Context(), newStore(t, smallBudget)
	pinned, receipts := record(t, st, named("api"), cpuAt(0, 1))
	pruned, _ := record(t, st, named("api"), cpuAt(0, 2))
	_, _, err := st.PruneSessions(ctx, pruned)
	check(t, errors.Join(err, st.Pin(ctx, pinned)))
	crash(t, st.Dir())
	check(t, os.MkdirAll(filepath.Join(st.Dir(), "crash"), 0o700))
	check(t, os.WriteFile(filepath.Join(st.Dir(), "crash", "3"), []byte("panic: boom"), 0o600))
	report, err := st.CrashReport(ctx, 3)
	check(t, err)

	dir := t.TempDir()
	check(t, st.Backup(ctx, dir))
	wantNoDamage(t, dir)
	backup := reader(t, dir)
	if got, want := sessionsOf(t, backup), sessionsOf(t, st); !reflect.DeepEqual(got, want) || statsOf(t, backup).MaxBytes != smallBudget {
		t.Errorf("got %+v, want %+v and the budget", got, want)
	}
	if got, err := backup.CrashReport(ctx, 3); err != nil || got != report {
		t.Errorf("got %+v, %v, want %+v", got, err, report)
	}
	wantError(t, st.Backup(ctx, dir), store.ErrInvalid, "not empty")

	garble(t, st.Dir(), receipts[0].Index)
	wantError(t, st.Backup(ctx, t.TempDir()), store.ErrPartial)
	check(t, os.Remove(chunkPath(st.Dir(), receipts[0].Index)))
	wantError(t, st.Backup(ctx, t.TempDir()), store.ErrPartial, "missing")
}

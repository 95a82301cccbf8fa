package chunkmgr

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/wire"
)

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestFolderThatUsesOurNamesIsRefusedUntouched(t *testing.T) {
	for _, name := range []string{"meta", "meta/main.yml", "chunks", "chunks/0000000001.chunk", "index.db"} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, name), "somebody's work")
		wantUntouched(t, dir, func() {
			_, err := Open(dir, &Options{Companions: []string{"index.db"}})
			wantError(t, err, ErrForeign)
		})
	}
}

func TestForeignFilesOutliveEvictionAndRecovery(t *testing.T) {
	other := create(t, roomy)
	othersChunk, err := os.ReadFile(other.path(parked(t, other, 10)))
	check(t, err)

	m := create(t, Limits{MaxBytes: MinMaxBytes})
	foreign := map[string]string{
		"notes.txt":                   "notes",
		"meta.old.draft":              "a draft",
		"chunks/README":               "read me",
		"chunks/7.chunk":              "",
		"chunks/0000000002.chunk.bak": "",
		"chunks/0000000003.chunk":     string(othersChunk[:HeaderSize+10]),
		"chunks/0000000005.chunk/a":   "in a folder",
	}
	for name, content := range foreign {
		writeFile(t, filepath.Join(m.dir, name), content)
	}
	check(t, m.Recover(allIntact))
	for range 30 {
		parked(t, m, 12_000)
	}
	_, err = m.Trim(Limits{MaxBytes: 1})
	check(t, err)
	wantChunks(t, m)
	for name, want := range foreign {
		if got, err := os.ReadFile(filepath.Join(m.dir, name)); err != nil || string(got) != want {
			t.Errorf("%s has changed: %v", name, err)
		}
	}
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	m := create(t, roomy)
	path := filepath.Join(m.dir, meta.Name)
	b, err := os.ReadFile(path)
	check(t, err)
	newer := wire.Encoder(b[:len(b)-4])
	binary.LittleEndian.PutUint32(newer[8:], 41)
	newer.AppendChecksum()
	writeFile(t, path, string(newer))

	wantUntouched(t, m.dir, func() {
		_, err = Open(m.dir, nil)
		wantError(t, err, ErrVersion)
		if !strings.Contains(err.Error(), "version 41") || !strings.Contains(err.Error(), path) {
			t.Errorf("%q does not name the file and its version", err)
		}
		wantError(t, m.NewWriter(0).Rotate(1, oneBlock), ErrVersion)
	})
}

func TestReadOnlyManagerWritesNothing(t *testing.T) {
	empty := t.TempDir()
	wantUntouched(t, empty, func() {
		_, err := Open(filepath.Join(empty, "store"), &Options{ReadOnly: true})
		wantError(t, err, ErrNoStore)
	})

	m := create(t, roomy)
	a, b := parked(t, m, 10), crashed(t, m)
	wantUntouched(t, m.dir, func() {
		m := open(t, m.dir, &Options{ReadOnly: true})
		wantChunks(t, m, a, b)
		w := m.NewWriter(0)
		if w.Resume(acceptAny) {
			t.Error("it resumed a chunk")
		}
		wantError(t, w.Rotate(1, oneBlock), ErrReadOnly)
		wantError(t, m.Recover(allIntact), ErrReadOnly)
		_, err := m.Trim(Limits{MaxBytes: 1})
		wantError(t, err, ErrReadOnly)
	})
}

func TestRacingCreatorsAgreeOnOneStore(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "store")
	ids := make([][16]byte, 8)
	var work sync.WaitGroup
	for i := range ids {
		work.Go(func() {
			if m, err := Open(dir, nil); err != nil {
				t.Error(err)
			} else {
				ids[i] = m.StoreID()
			}
		})
	}
	work.Wait()
	for _, id := range ids {
		if id != ids[0] || id == [16]byte{} {
			t.Fatalf("the store's IDs are %x", ids)
		}
	}
}

func TestLimitsAreStoredAndChecked(t *testing.T) {
	want := Limits{MaxBytes: 2 * DefaultMaxBytes, MaxAge: 1e12}
	m := create(t, want)
	for _, bad := range []Limits{{}, {MaxBytes: MinMaxBytes - 1}, {MaxBytes: MinMaxBytes, MaxAge: -1}} {
		if _, err := m.SetLimits(bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
	if got, err := open(t, m.dir, nil).Limits(); got != want || err != nil {
		t.Errorf("the next Manager has %+v, %v", got, err)
	}
}

func TestOpenChunkTellsItsFailuresApart(t *testing.T) {
	m := create(t, roomy)
	evicted, lost := parked(t, m, 10), parked(t, m, 10)
	_, err := m.Remove([]Info{info(t, m, evicted)})
	check(t, err)
	check(t, os.Remove(m.path(lost)))
	for n, want := range map[Number]error{0: ErrNoChunk, evicted: ErrEvicted, lost: ErrDamaged, lost + 1: ErrNoChunk} {
		_, err := m.OpenChunk(n)
		wantError(t, err, want)
	}
	if next := parked(t, m, 10); next <= lost {
		t.Errorf("number %d was used again", next)
	}
}

func TestChunkOfAnotherNumberOrStoreIsDamage(t *testing.T) {
	m, other := create(t, roomy), create(t, roomy)
	first, second := parked(t, m, 10), parked(t, m, 10)
	for from, to := range map[string]Number{m.path(first): second, other.path(parked(t, other, 10)): first} {
		t.Run("", func(t *testing.T) {
			own, err := os.ReadFile(m.path(to))
			check(t, err)
			defer writeFile(t, m.path(to), string(own))
			misplaced, err := os.ReadFile(from)
			check(t, err)
			writeFile(t, m.path(to), string(misplaced))
			if _, err := m.OpenChunk(to); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "another store or has been renamed") {
				t.Errorf("got %v", err)
			}
		})
	}
}

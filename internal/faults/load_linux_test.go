package faults

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store"
)

func TestEightWritersAndTwoReadersShareASmallBudget(t *testing.T) {
	const budget = 1 << 20
	dir, duration := newStore(t, budget), scale(time.Second, time.Minute)
	var children []*child
	for i := range 10 {
		children = append(children, startChild(t, &job{Dir: dir, Name: fmt.Sprint("service", i%5), Seed: uint64(i), Sessions: 1, For: duration, Reads: i >= 8, Quiet: true}))
	}
	var peak int64
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		peak = max(peak, testenv.DiskBytes(dir))
	}
	l := newLedger()
	for _, c := range children {
		c.wait(t, l)
	}
	l.wantWhole(t, dir)
	stats, err := reader(t, dir).Stats(t.Context())
	check(t, err)
	t.Logf("in %v: %d blocks written, %d chunks evicted, at most %d of %d bytes", duration, stats.Pushed, stats.Evicted.Chunks, peak, budget)
	if peak > budget || stats.Dropped > 0 {
		t.Errorf("the store took %d bytes, and dropped %d writes", peak, stats.Dropped)
	}
}

func TestBackupsBesideWritersHaveNoGaps(t *testing.T) {
	dir, l := newStore(t, roomyBudget), newLedger()
	l.record(t, dir, "api", 100)
	var children []*child
	for i := range 3 {
		c := startChild(t, &job{Dir: dir, Name: fmt.Sprint("service", i), Seed: uint64(i), For: time.Hour, Quiet: true})
		defer func() { _, _ = c.Process.Kill(), c.Wait() }()
		children = append(children, c)
	}
	backups := scale(4, 100)
	for range backups {
		backup := filepath.Join(t.TempDir(), "backup")
		check(t, reader(t, dir).Backup(t.Context(), backup))
		got := newLedger().wantWhole(t, backup)
		ends := map[store.SessionID]int{}
		for k := range got.records {
			if got.records[key{k.session, k.seq + 1}] == 0 {
				ends[k.session]++
			}
		}
		for id, s := range got.sessions {
			if ends[id] > 1 || s.Status != store.Closed {
				t.Fatalf("session %v is %v, and in %d pieces", id, s.Status, ends[id])
			}
		}
		if id := newLedger().record(t, backup, "api", 10); len(got.records) == 0 || got.sessions[id].ID != 0 {
			t.Fatalf("the copy has %d records, and its next session is %v", len(got.records), id)
		}
		check(t, os.RemoveAll(backup))
	}
	for _, c := range children {
		if check(t, c.Process.Kill()); !c.wait(t, l) {
			t.Error("a writer ended by itself")
		}
	}
	t.Logf("%d backups", backups)
}

func TestClockThatStepsBackNeitherHidesNorEvictsWhatFollows(t *testing.T) {
	dir, l := newStore(t, tightBudget), newLedger()
	before := l.record(t, dir, "api", 700)
	synctest.Test(t, func(t *testing.T) { // whose clock is in the year 2000
		after := l.record(t, dir, "api", 150)
		got := l.wantWhole(t, dir)
		if got.sessions[after].Truncated || got.records[key{before, 699}] == 0 {
			t.Errorf("the ring has not evicted the oldest: %+v", got.sessions)
		}
		found := 0
		for _, err := range reader(t, dir).Markers(t.Context(), store.Query{Since: key{seq: 0}.time(), Until: key{seq: 10}.time()}) {
			check(t, err)
			found++
		}
		if found != 2 {
			t.Errorf("a window has %d of its 2 markers", found)
		}
	})
}

// renumbered returns a chunk as it would be with another number, as docs/format.md has it.
func renumbered(chunk []byte, number uint32) []byte {
	const numberAt, identityChecksumAt, publishedAt = 12, 52, 56
	le := binary.LittleEndian
	b := bytes.Clone(chunk[:le.Uint32(chunk[publishedAt:])])
	le.PutUint32(b[numberAt:], number)
	le.PutUint32(b[identityChecksumAt:], wire.Checksum(0, b[:identityChecksumAt]))
	for at := chunkmgr.HeaderSize; at < len(b); {
		size, prefix := binary.Uvarint(b[at:])
		end := at + prefix + int(size)
		le.PutUint32(b[end:], wire.Checksum(number*0x9E3779B1^uint32(at), b[at:end]))
		at = end + 4
	}
	return b
}

func TestManyChunksExhaustNeitherMappingsNorDescriptors(t *testing.T) {
	chunks, dir := scale(1000, 70_000), newStore(t, 1<<30)
	newLedger().record(t, dir, "api", 2)
	first, err := os.ReadFile(chunkFiles(t, dir)[0])
	check(t, err)
	for n := 2; n <= chunks; n++ { // written by hand, since a writer syncs each one four times
		check(t, os.WriteFile(filepath.Join(dir, "chunks", fmt.Sprintf("%010d.chunk", n)), renumbered(first, uint32(n)), 0o600))
	}
	check(t, meta.Update(dir, func(s *meta.State) error {
		s.Present.AddRange(1, uint64(chunks))
		return nil
	}))

	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 100, Max: usual.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual)) }()

	began := time.Now()
	newLedger().record(t, dir, "web", 1)
	wrote := time.Now()
	profiles, mappings := 0, 0
	for _, err := range reader(t, dir).Profiles(t.Context(), store.Query{}) {
		check(t, err)
		if profiles++; profiles%(chunks/10) == 0 {
			all, err := os.ReadFile("/proc/self/maps")
			check(t, err)
			mappings = max(mappings, bytes.Count(all, []byte(dir)))
		}
	}
	t.Logf("%d chunks, 100 descriptors, %d mappings: a session and the indexing took %v, and reading every profile %v",
		chunks, mappings, wrote.Sub(began).Round(time.Millisecond), time.Since(wrote).Round(time.Millisecond))
	if damage := verify(t, dir); profiles != chunks || mappings > 2 || len(damage) > 0 {
		t.Errorf("got %d profiles, %d mappings and %v", profiles, mappings, damage)
	}
	st := open(t, dir, nil)
	check(t, errorOf(st.Prune(store.Limits{MaxBytes: 1})))
	if check(t, st.Close()); len(chunkFiles(t, dir)) > 0 {
		t.Error("pruning has left chunks")
	}
}

package faults

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/store"
)

// losses count what power cuts took, which shows that they took anything.
type losses struct{ records, tails int }

// wantSurvival checks a store after a power cut, as a reader finds it and as a writer leaves it.
func (lost *losses) wantSurvival(t *testing.T, dir string, l *ledger) {
	t.Helper()
	before := l.clone()
	l.dropUnsynced()
	if st, err := store.Open(dir, &store.Options{ReadOnly: true}); !errors.Is(err, store.ErrNoStore) || len(l.committed) > 0 {
		check(t, err)
		r, err := read(st)
		check(t, err)
		check(t, l.audit(st, r))
		for _, damage := range verify(t, dir) {
			if !damage.Unsynced && filepath.Base(damage.Path) != "index.db" {
				t.Fatalf("power loss passes for damage: %+v", damage)
			}
		}
		if len(r.warnings) > 0 {
			lost.tails++
		}
		if before.audit(st, r) != nil {
			lost.records++
		}
	}
	l.record(t, dir, "api", 12)
	l.wantWhole(t, dir)
}

// A saboteur notes, now and then, what a power cut would leave and what was promised by then.
type saboteur struct {
	mu      sync.Mutex // no sync gets past it while a cut is worked out
	disk    *disk
	ledger  *ledger
	random  *rand.Rand
	resting bool // it makes no cuts for now
	cuts    []powerCut
	err     error
}

type powerCut struct {
	image  image
	ledger *ledger
}

func (s *saboteur) maybeCut(oneIn int) {
	if s.random.IntN(oneIn) == 0 && !s.resting {
		img, err := s.disk.cut(s.random)
		s.cuts, s.err = append(s.cuts, powerCut{img, s.ledger.clone()}), errors.Join(s.err, err)
	}
}

func (s *saboteur) Reached(probe.Point) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.maybeCut(20)
}

func (s *saboteur) Syncing(f *os.File, n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.maybeCut(20)
	s.err = errors.Join(s.err, s.disk.sync(f, n))
}

func (s *saboteur) ack(a ack) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.ledger.note(a)
	if a.verb == synced {
		s.maybeCut(3)
	} else {
		s.maybeCut(60)
	}
	return err
}

// sabotage runs a store from its creation, through restarts, until it has evicted.
func sabotage(t *testing.T, run uint64) []powerCut {
	root, r := t.TempDir(), seeded(run)
	d, err := newDisk(root)
	check(t, err)
	defer d.close()
	sab := &saboteur{disk: d, ledger: newLedger(), random: seeded(^run)}
	defer probe.Watch(sab)()
	for range 5 {
		st := open(t, filepath.Join(root, "store"), &store.Options{MaxBytes: tightBudget, SyncInterval: time.Hour})
		var scribes []*scribe
		for _, name := range []string{"api", pick(r, []string{"api", "web"})} {
			s, err := startScribe(st, name, sab.ack)
			check(t, err)
			scribes = append(scribes, s)
		}
		for range 4 {
			s := pick(r, scribes)
			if check(t, s.write(1+r.IntN(50))); r.IntN(3) == 0 {
				check(t, s.after(s.Sync()))
			}
		}
		for _, s := range scribes {
			check(t, s.after(s.Close()))
		}
		check(t, st.Close())
	}
	check(t, sab.err)
	return sab.cuts
}

func TestSimulatedPowerCutLosesNoSyncedRecord(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "after")
	var lost losses
	states := 0
	for run := uint64(0); states < scale(20, 3500); run++ {
		for _, cut := range sabotage(t, run) {
			check(t, cut.image.writeTo(dir))
			lost.wantSurvival(t, filepath.Join(dir, "store"), cut.ledger)
			states++
		}
	}
	t.Logf("%d crash states: %d lacked unsynced records, %d had a torn tail", states, lost.records, lost.tails)
	if lost.records == 0 {
		t.Error("no cut took anything, so the simulation shows nothing")
	}
}

// writeBackSomePages does what the kernel may do at any time.
func writeBackSomePages(t *testing.T, dir string, r *rand.Rand) {
	for _, path := range chunkFiles(t, dir) {
		f, err := os.Open(path)
		check(t, err)
		for page := range int64(4) {
			if r.IntN(2) == 0 {
				check(t, unix.SyncFileRange(int(f.Fd()), page*diskPage, diskPage, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT))
			}
		}
		check(t, f.Close())
	}
}

// The image holds only what has reached the loop device, so a copy of it is the disk after a cut.
func TestPowerCutOnExt4LosesNoSyncedRecord(t *testing.T) {
	var lost losses
	img, l, r := newExt4(t, "16M"), newLedger(), seeded(3)
	mounted, unmount := mountImage(t, img)
	check(t, open(t, filepath.Join(mounted, "store"), &store.Options{MaxBytes: roomyBudget}).Close())
	cuts := scale(2, 20)
	for n := range cuts {
		l.crash(t, &job{Dir: filepath.Join(mounted, "store"), Name: "api", Seed: r.Uint64(), NeverTend: true}, 50+r.IntN(200), 0)
		if n%2 == 1 {
			writeBackSomePages(t, filepath.Join(mounted, "store"), r)
			// Any sync commits the journal, and with it the places of those pages.
			f, err := os.Create(filepath.Join(mounted, "other"))
			check(t, err)
			check(t, errors.Join(errorOf(f.WriteString("x")), f.Sync(), f.Close()))
		}
		after := filepath.Join(t.TempDir(), "after.img")
		run(t, "cp", "--sparse=always", img, after)
		unmount()
		check(t, os.Remove(img))
		img = after
		mounted, unmount = mountImage(t, img)
		lost.wantSurvival(t, filepath.Join(mounted, "store"), l)
	}
	t.Logf("%d cuts: %d lacked unsynced records, %d had a torn tail", cuts, lost.records, lost.tails)
}

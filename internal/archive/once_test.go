package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

var errKilled = errors.New("killed")

// A hooked destination hands each write to a test, which decides when it happens, if ever.
type hooked struct {
	Destination
	hook func(write func() error) error
}

func (h hooked) Put(ctx context.Context, key string, data []byte) error {
	return h.hook(func() error { return h.Destination.Put(ctx, key, data) })
}

func (h hooked) Swap(ctx context.Context, key, tag string, data []byte) (next string, err error) {
	err = h.hook(func() (err error) {
		next, err = h.Destination.Swap(ctx, key, tag, data)
		return err
	})
	return next, err
}

// strike hands the nth write to fault.
func strike(to Destination, n int, fault func(write func() error) error) Destination {
	return hooked{to, func(write func() error) error {
		if n--; n == 0 {
			return fault(write)
		}
		return write()
	}}
}

func TestKilledAtEveryWrite(t *testing.T) {
	t.Parallel()
	stride := testenv.Rounds(1, 3) // a batch takes two writes, so an odd stride strikes both
	for i, fate := range []string{"is lost", "lands", "lands after the next run", "lands inside the next run"} {
		t.Run("and the write "+fate, func(t *testing.T) {
			t.Parallel()
			for n := 1 + i%stride; ; n += stride {
				h, to := newHost(t, nil), newMemory()
				live := h.start("api")
				h.write(live)

				var late func() error
				a := h.archiver(strike(to, n, func(write func() error) error {
					if late = write; fate == "lands" {
						check(t, write())
					}
					return errKilled
				}))
				a.batchBytes = 1
				if _, err := a.Ship(t.Context()); err == nil {
					equal(t, "writes tried", n > 10, true)
					return
				}
				numbersIn(t, to) // every file is whole

				h.write(live)
				if fate == "lands inside the next run" {
					h.ship(strike(to, 1, func(write func() error) error { _ = late(); return write() }))
				} else {
					h.ship(to)
				}
				if fate == "lands after the next run" {
					_ = late()
				}
				wantOnce(t, to, h.written)
				equal(t, "files from one more run", h.ship(to).Files, 0)
				equal(t, "sessions", statuses(t, to), "1.1=live")
				equal(t, "log", h.logged(), "")
			}
		})
	}
}

func TestLostReplyIsTriedAgain(t *testing.T) {
	t.Parallel()
	h := newHost(t, nil)
	h.write(h.start("api"))
	for n := 1; n <= 6; n++ {
		to := newMemory()
		result := h.ship(strike(to, n, func(write func() error) error { return errors.Join(write(), errUnavailable) }))
		equal(t, "rows", result.Rows, Rows{Sessions: 1, Samples: 2, Markers: 1, Counters: 1})
		wantOnce(t, to, h.written)
	}
}

func TestCommittedBatchOutlivesEviction(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s := h.start("api")
	h.write(s)
	check(t, s.Close())
	_, err := h.archiver(strike(to, 2, func(func() error) error { return errKilled })).Ship(t.Context())
	equal(t, "error", err, errKilled)
	_, _, err = h.PruneSessions(t.Context(), s.ID())
	check(t, err)

	h.ship(to)
	wantOnce(t, to, h.written)
	equal(t, "log", h.logged(), "")
}

func TestArchiversRaceBesideAWriter(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), folder(t.TempDir())
	s := h.start("api")
	for range testenv.Rounds(8, 3) {
		var archivers sync.WaitGroup
		for range 3 {
			archivers.Go(func() {
				if _, err := h.archiver(to).Ship(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		for range 20 {
			h.write(s)
		}
		archivers.Wait()
	}
	check(t, s.Close())
	h.ship(to)
	wantOnce(t, to, h.written)
	equal(t, "sessions", statuses(t, to), "1.1=live 1.2=closed")
	equal(t, "log", h.logged(), "")
}

func TestBatchDoesNotEndAmongEventsThatShareAnIndex(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s := h.start("api")
	for range 3 {
		var events store.Timeline
		for range 50 {
			events.Markers = append(events.Markers, h.marker(noon))
		}
		check(t, s.WriteTimeline(&events))
	}
	a := h.archiver(strike(to, 2, func(func() error) error { return errKilled }))
	a.batchBytes = 1
	_, err := a.Ship(t.Context())
	equal(t, "error", err, errKilled)
	h.ship(to)
	equal(t, "files, one from each run", len(keysOf(t, to, "markers")), 2)
	wantOnce(t, to, h.written)
}

func TestSessionsOfOneNameAtDifferentCursors(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	var sessions []*store.Session
	for range 4 {
		sessions = append(sessions, h.start("api"))
		for _, s := range sessions {
			h.write(s)
		}
		h.ship(to)
	}
	wantOnce(t, to, h.written)
}

func TestTwoDestinationsAndAStoreThatIsOnlyRead(t *testing.T) {
	t.Parallel()
	h, near, far := newHost(t, nil), newMemory(), newMemory()
	s := h.start("api")
	h.write(s)
	h.ship(near)
	h.write(s)
	check(t, h.Close())
	contents := func() (all string) {
		check(t, filepath.Walk(h.Dir(), func(path string, stat fs.FileInfo, err error) error {
			all += fmt.Sprintln(path, stat.Size(), stat.ModTime())
			return err
		}))
		return all
	}
	before := contents()
	for _, to := range []Destination{far, near} {
		h.ship(to)
		wantOnce(t, to, h.written)
	}
	equal(t, "the store", contents(), before)
}

func TestNothingNewWritesNothing(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	h.write(h.start("api"))
	h.ship(to)
	h.ship(hooked{to, func(func() error) error { return errors.New("a write") }})
}

func TestSessionGetsARowWhenItChanges(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s, err := h.StartSession(store.SessionOptions{Name: "api", Imported: true})
	check(t, err)
	for range 2 {
		h.write(s)
		h.ship(to)
	}
	equal(t, "while it is live", statuses(t, to), "1.1=live")
	check(t, s.Close())
	h.ship(to)
	s, err = h.ReopenSession(t.Context(), s.ID())
	check(t, err)
	check(t, s.WriteMarker(h.marker(noon.Add(time.Hour))))
	check(t, s.Close())
	h.ship(to)
	equal(t, "after it was added to", statuses(t, to), "1.1=live 1.2=closed 1.3=closed")
	wantOnce(t, to, h.written)
}

func TestBackupIsArchivedAndThenRestored(t *testing.T) {
	t.Parallel()
	h, to, backup := newHost(t, nil), newMemory(), t.TempDir()
	first := h.start("api")
	h.write(first)
	check(t, h.Backup(t.Context(), backup))
	h.write(first)
	second := h.start("api")
	h.write(second)
	h.ship(to)

	restored := hostAt(t, backup, nil)
	equal(t, "files from the backup", restored.ship(to).Files, 0)
	restored.next = 1000
	again := restored.start("api")
	equal(t, "the ID that the copy hands out", again.ID(), second.ID())
	for range 2 { // as two clones of one machine would
		restored.write(again)
		restored.ship(to)
		h.write(second)
		h.ship(to)
	}
	wantOnce(t, to, slices.Concat(h.written, restored.written))
	equal(t, "sessions", statuses(t, to), "1.1=live 2.1=live 2.1=live")
}

func TestStoreIsRecreatedInTheMiddleOfAPass(t *testing.T) {
	t.Parallel()
	old, to := newHost(t, nil), newMemory()
	old.write(old.start("api"))
	check(t, old.Close())
	var h *host
	a := old.archiver(strike(to, 1, func(write func() error) error {
		check(t, os.RemoveAll(old.Dir()))
		h = hostAt(t, old.Dir(), nil)
		h.next = 1000
		h.write(h.start("api"))
		return write()
	}))
	a.batchBytes = 1
	_, _ = a.Ship(t.Context()) // it may notice, or leave the new store to the next run
	h.ship(to)
	wantOnce(t, to, append(h.written, old.written[0]))
}

func TestEvictedBeforeItWasShipped(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, &store.Options{MaxBytes: 256 << 10}), newMemory()
	s := h.start("api")
	h.write(s) // its counter is repeated in every chunk
	for range 10 {
		h.bulky(s, 50)
		h.ship(to)
	}
	wantOnce(t, to, h.written)
	equal(t, "log while it keeps up", h.logged(), "")

	h.bulky(s, 500)
	result, shipped := h.ship(to), numbersIn(t, to)
	equal(t, "doubled rows", len(shipped)-len(slices.Compact(slices.Clone(shipped))), 0)
	lost := len(h.written) - len(shipped)
	equal(t, "lost records", result.LostRecords, uint64(lost))
	h.bulky(s, 1)
	h.ship(to)
	equal(t, "log", h.logged(), fmt.Sprintf("warning: session 1 (api): %d records evicted before being shipped\n", lost))
}

func TestWholeSessionsAreEvicted(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, &store.Options{MaxBytes: 256 << 10}), newMemory()
	shipped, unfinished := h.start("api"), h.start("api")
	check(t, shipped.Close())
	h.ship(to)
	check(t, unfinished.Close())
	check(t, h.start("api").Close())
	h.bulky(h.start("api"), 500)
	equal(t, "lost sessions", h.ship(to).LostSessions, 2)
	equal(t, "lost sessions, again", h.ship(to).LostSessions, 0)
	equal(t, "warnings", strings.Count(h.logged(), "2 sessions evicted or pruned"), 1)
}

// hostThatHasEvicted has shipped one session, whose chunk has then gone.
func hostThatHasEvicted(t *testing.T) (*host, Destination) {
	h, to := newHost(t, nil), newMemory()
	s := h.start("old")
	check(t, s.Close())
	h.ship(to)
	freed, _, err := h.PruneSessions(t.Context(), s.ID())
	check(t, err)
	equal(t, "evicted chunks", freed.Chunks, 1)
	return h, to
}

func TestSessionThatIsJustStartingIsNotLost(t *testing.T) {
	t.Parallel()
	h, to := hostThatHasEvicted(t)
	before := chunksOf(h)
	h.start("slow")
	chunk := slices.DeleteFunc(chunksOf(h), func(name string) bool { return slices.Contains(before, name) })[0]
	h.start("quick")

	// While its chunk is away, the session has only an ID.
	aside := filepath.Join(t.TempDir(), "chunk")
	check(t, os.Rename(chunk, aside))
	a := h.archiver(to)
	a.shorten = func(time.Duration) time.Duration {
		check(t, os.Rename(aside, chunk))
		return 0
	}
	result, err := a.Ship(t.Context())
	check(t, err)
	equal(t, "lost sessions", result.LostSessions, 0)
	equal(t, "sessions", statuses(t, to), "1.1=closed 2.1=live 3.1=live")
}

func TestIDsSkippedAfterALostMetaFileAreNoSessions(t *testing.T) {
	t.Parallel()
	h, to := hostThatHasEvicted(t)
	check(t, errors.Join(h.Close(), os.Remove(filepath.Join(h.Dir(), "meta"))))
	h = hostAt(t, h.Dir(), nil)
	h.write(h.start("api"))
	equal(t, "lost sessions", h.ship(to).LostSessions, 0)
	equal(t, "log", h.logged(), "")
	wantOnce(t, to, h.written)
}

func TestJournalForgetsOldSessions(t *testing.T) {
	session := func(id, hour int) []store.SessionInfo {
		return []store.SessionInfo{{ID: store.SessionID(id), Created: noon.Add(time.Duration(hour) * time.Hour)}}
	}
	var p progress
	var many []store.SessionInfo
	for id := 1; id <= 2*maxGone; id++ {
		many = append(many, session(id, id)...)
	}
	p.cursors(many)
	p.cursors(nil)
	equal(t, "cursors", len(p.Sessions), maxGone)
	for what, c := range map[string]struct {
		id, hour int
		shipped  bool
	}{
		"an old backup's":             {5, 5, false},
		"a restored backup's new one": {5, 9000, true},
		"one after the clock fell":    {9000, 1, true},
	} {
		cursors, _ := p.cursors(session(c.id, c.hour))
		equal(t, what+" is shipped", cursors[0] != nil, c.shipped)
	}
}

func TestDamagedChunk(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s := h.start("api")
	h.bulky(s, 20)
	check(t, s.Close())
	check(t, h.Close())
	chunk, err := os.OpenFile(chunksOf(h)[0], os.O_WRONLY, 0)
	check(t, err)
	_, err = chunk.WriteAt([]byte("garbled"), 5500)
	check(t, errors.Join(err, chunk.Close()))

	h.ship(to)
	h.ship(to)
	equal(t, "intact markers", len(numbersIn(t, to)), 19)
	equal(t, "warnings in "+h.logged(), strings.Count(h.logged(), "checksum"), 1)
}

func TestChunkThatMayNotBeReadIsNotSkipped(t *testing.T) {
	err := (&pass{}).skipDamage(fmt.Errorf("%w: %w", store.ErrPartial, fs.ErrPermission))
	equal(t, "it stops the pass", errors.Is(err, fs.ErrPermission), true)
}

func TestUnusableJournalStopsShipping(t *testing.T) {
	t.Parallel()
	h := newHost(t, nil)
	h.write(h.start("api"))
	stats, err := h.Stats(t.Context())
	check(t, err)
	encoded := func(version int, files ...file) []byte {
		data, err := (&journal{progress: progress{Version: version}}).encode(files)
		check(t, err)
		return data
	}
	withNull, err := (&journal{progress: progress{Version: journalVersion, Sessions: []*cursor{nil}}}).encode(nil)
	check(t, err)
	for want, data := range map[string][]byte{
		"a session is null":     withNull,
		"is damaged":            encoded(journalVersion)[:40],
		"upgrade it":            encoded(journalVersion + 1),
		"is no file of a table": encoded(journalVersion, file{"../outside.parquet", nil}),
	} {
		to := newMemory()
		check(t, to.Put(t.Context(), (&journal{store: stats.ID}).key(), data))
		if _, err := h.archiver(to).Ship(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		equal(t, "objects", len(to.files), 1)
	}
}

package faults

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/store"
)

// A hog takes all the free space of a file system when a point is reached.
type hog struct {
	path   string
	point  probe.Point
	once   sync.Once
	struck bool
}

func (h *hog) Syncing(*os.File, int64) {}

func (h *hog) Reached(p probe.Point) {
	if p == h.point {
		h.once.Do(func() { h.struck = h.fill() })
	}
}

func (h *hog) fill() (full bool) {
	f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false
	}
	defer f.Close()
	for _, size := range []int{256 << 10, diskPage} {
		err = nil
		for n := 0; err == nil && n < 1000; n++ {
			_, err = f.Write(make([]byte, size))
		}
		_ = f.Sync() // ext4 gives back what it had set aside in case
	}
	return errors.Is(err, syscall.ENOSPC)
}

func TestFullDiskIsAnErrorAndPruningMakesRoom(t *testing.T) {
	const betweenAppends probe.Point = "append"
	points := []probe.Point{betweenAppends, probe.ChunkClaimed, probe.IndexChanged}
	if *long {
		points = append(points, probe.ChunkCreated, probe.ChunkEntered, probe.ChunkSealed, probe.ChunkFlushed,
			probe.ChunkResumed, probe.MetaDrafted, probe.MetaRenamed, probe.IndexOpened)
	}
	for name, mount := range map[string]func(*testing.T) string{
		"tmpfs": func(t *testing.T) string { return mountTmpfs(t, "1m") },
		"ext4": func(t *testing.T) string {
			dir, _ := mountImage(t, newExt4(t, "8M"))
			return dir
		},
	} {
		for _, point := range points {
			t.Run(name+"/"+string(point), func(t *testing.T) {
				root, l := mount(t), newLedger()
				dir, h := filepath.Join(root, "store"), &hog{path: filepath.Join(root, "hog"), point: point}
				check(t, open(t, dir, &store.Options{MaxBytes: roomyBudget}).Close())
				old := l.record(t, dir, "old", 300)
				l.record(t, dir, "api", 2)
				l.crash(t, &job{Dir: dir, Name: "crasher", NeverTend: true}, 10, 0)
				st := open(t, dir, nil)

				stop := probe.Watch(h)
				defer stop()
				s, err := startScribe(st, "api", l.note)
				if err == nil {
					if err = s.write(60); err == nil {
						h.Reached(betweenAppends)
						awaitBackground()
						_ = st.Reindex(t.Context()) // it may find the disk full, and no answer depends on it
						awaitBackground()
						h.fill() // what the old index has freed
						err = s.write(1000)
					}
				}
				stop()
				if wantError(t, err, syscall.ENOSPC); !h.struck {
					t.Fatal("the disk did not fill at the point")
				}
				l.wantWhole(t, dir)

				// Another process gets in, and frees space though there is none to work with.
				awaitBackground() // or the hog could take the block that an update of the meta file has borrowed
				h.fill()
				other := open(t, dir, nil)
				freed, _, err := other.PruneSessions(t.Context(), old)
				if check(t, errors.Join(err, other.Close())); freed.Chunks == 0 {
					t.Fatal("nothing was pruned")
				}
				delete(l.committed, old)
				if s == nil {
					s, err = startScribe(st, "api", l.note)
					check(t, err)
				}
				check(t, s.write(40))
				check(t, st.Close())
				l.wantWhole(t, dir)
			})
		}
	}
}

func TestStoreWithCrashesToRecoverOpensOnAFullDisk(t *testing.T) {
	root, l := mountTmpfs(t, "1m"), newLedger()
	dir := filepath.Join(root, "store")
	check(t, open(t, dir, &store.Options{MaxBytes: roomyBudget}).Close())
	l.record(t, dir, "old", 200)
	startChild(t, &job{Dir: dir, Name: "api", Sessions: 9, Point: probe.ChunkCreated, Signal: syscall.SIGKILL}).wait(t, l)
	check(t, os.Remove(filepath.Join(dir, "index.db")))
	if !(&hog{path: filepath.Join(root, "hog")}).fill() {
		t.Fatal("the disk is not full")
	}
	st := open(t, dir, nil)
	check(t, errorOf(st.Prune(store.Limits{MaxBytes: 64 << 10})))
	check(t, st.Close())
	l.record(t, dir, "api", 20)
	l.wantWhole(t, dir)
}

func TestChunkTruncatedUnderAReaderIsAnError(t *testing.T) {
	dir := newStore(t, 1<<30)
	newLedger().record(t, dir, "api", 1500)
	var blocks int
	var failure error
	for b, err := range reader(t, dir).RawBlocks(t.Context(), store.Query{}) {
		if failure = err; err == nil && string(b.Data) != (key{1, 2 * blocks}).content() {
			t.Fatalf("block %d is false", blocks)
		}
		if blocks++; blocks == 1 {
			check(t, os.Truncate(chunkFiles(t, dir)[0], 1000))
		}
	}
	wantError(t, failure, store.ErrPartial)
}

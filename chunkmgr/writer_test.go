package chunkmgr

import (
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"
)

func TestLifeOfAChunk(t *testing.T) {
	m := create(t, roomy)
	want := func(n Number, state State, synced, published uint32) {
		t.Helper()
		if c := info(t, m, n); c.State != state || c.Synced.Blocks != synced || c.Published.Blocks != published {
			t.Errorf("chunk %d is %v with %+v synced and %+v published", n, c.State, c.Synced, c.Published)
		}
	}
	w, first := live(t, m, 10)
	want(first, Live, 0, 1)
	check(t, w.Sync())
	check(t, w.Put(10, oneBlock))
	want(first, Live, 1, 2)

	check(t, w.Rotate(10, oneBlock))
	second, _ := w.Position()
	check(t, w.Sync())
	want(first, Sealed, 2, 2)
	want(second, Live, 1, 1)

	check(t, w.Put(10, oneBlock))
	check(t, w.Close())
	want(second, Parked, 2, 2)
	if !info(t, m, first).Continued || info(t, m, second).Continued {
		t.Error("only the first chunk is continued")
	}
	wantError(t, w.Put(1, oneBlock), ErrClosed)
	wantError(t, w.Rotate(1, oneBlock), ErrClosed)
}

func TestNegativeSizeIsRefused(t *testing.T) {
	w, _ := live(t, create(t, roomy), 10)
	wantError(t, w.Put(-1, oneBlock), errNegativeSize)
	wantError(t, w.Rotate(-1, oneBlock), errNegativeSize)
}

func TestResumeTakesOnlyAYoungParkedChunk(t *testing.T) {
	for name, c := range map[string]struct {
		leave   func(*testing.T, *Manager)
		tag     Tag
		refuse  bool
		resumes bool
	}{
		"parked":      {leave: func(t *testing.T, m *Manager) { parked(t, m, 10) }, resumes: true},
		"another tag": {leave: func(t *testing.T, m *Manager) { parked(t, m, 10) }, tag: 1},
		"refused":     {leave: func(t *testing.T, m *Manager) { parked(t, m, 10) }, refuse: true},
		"live":        {leave: func(t *testing.T, m *Manager) { live(t, m, 10) }},
		"crashed":     {leave: func(t *testing.T, m *Manager) { crashed(t, m) }},
		"old":         {leave: func(t *testing.T, m *Manager) { backdate(t, m, parked(t, m, 10), 25*time.Hour) }},
		"recovered": {leave: func(t *testing.T, m *Manager) {
			crashed(t, m)
			check(t, m.Recover(allIntact))
		}},
		"crashed after it was resumed": {leave: func(t *testing.T, m *Manager) {
			parked(t, m, 10)
			w := m.NewWriter(0)
			w.Resume(acceptAny)
			die(t, w)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			m := create(t, roomy)
			c.leave(t, m)
			want := info(t, m, 1).State
			w := m.NewWriter(c.tag)
			if got := w.Resume(func(*Reader) bool { return !c.refuse }); got != c.resumes {
				t.Fatalf("Resume returned %v", got)
			}
			if c.resumes {
				want = Live
				check(t, w.Put(5, oneBlock))
				if got := info(t, m, 1).Published; got != (Extent{End: HeaderSize + 15, Blocks: 2}) {
					t.Errorf("it has published %+v", got)
				}
			}
			if got := info(t, m, 1).State; got != want {
				t.Errorf("the chunk is %v, want %v", got, want)
			}
			check(t, w.Close())
		})
	}
}

func TestOpenReaderDoesNotStopResumingAndOutlivesEviction(t *testing.T) {
	m := create(t, roomy)
	r, err := m.OpenChunk(parked(t, m, 3))
	check(t, err)
	defer r.Close()
	w := m.NewWriter(0)
	if !w.Resume(acceptAny) {
		t.Error("a Reader kept the Writer out")
	}
	check(t, w.Close())
	if runtime.GOOS == "windows" {
		return // where an open file cannot be removed
	}
	_, err = m.Trim(Limits{MaxBytes: 1})
	check(t, err)
	wantChunks(t, m)
	b := make([]byte, 3)
	if _, err := r.ReadAt(b, HeaderSize); err != nil || string(b) != "xxx" {
		t.Errorf("read %q, %v", b, err)
	}
}

func TestIdleSyncWritesNothing(t *testing.T) {
	m := create(t, roomy)
	w, _ := live(t, m, 10)
	check(t, w.Sync())
	w.background.Wait()
	wantUntouched(t, m.dir, func() { check(t, w.Sync()) })
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it counts in /proc")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // or finalizers would close leaked files
	m := create(t, Limits{MaxBytes: 4 << 20})
	goroutines := runtime.NumGoroutine()
	for range 2 {
		w := m.NewWriter(0)
		w.Resume(acceptAny)
		for range 3000 {
			check(t, write(w, 1000))
		}
		check(t, w.Close())
	}

	for _, c := range list(t, m).Chunks {
		if c.Published.Blocks == 0 || c.State != Sealed && c.State != Parked {
			t.Errorf("chunk %d is %v with %d blocks", c.Number, c.State, c.Published.Blocks)
		}
	}
	files, err := os.ReadDir("/proc/self/fd")
	check(t, err)
	for _, file := range files {
		if path, _ := os.Readlink("/proc/self/fd/" + file.Name()); strings.HasPrefix(path, m.dir) {
			t.Errorf("%s is still open", path)
		}
	}
	mappings, err := os.ReadFile("/proc/self/maps")
	check(t, err)
	if strings.Contains(string(mappings), m.dir) {
		t.Error("a chunk is still mapped")
	}
	for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines are left over", runtime.NumGoroutine()-goroutines)
		}
	}
}

func TestNextChunkIsCreatedBeforeItIsNeeded(t *testing.T) {
	m := create(t, roomy)
	w, first := live(t, m, 10)
	check(t, w.Put(int(w.current.capacity-w.current.end.End), oneBlock))
	w.background.Wait()
	ahead, err := os.Stat(m.path(first + 1))
	check(t, err)

	check(t, w.Rotate(10, oneBlock))
	n, _ := w.Position()
	if used, err := os.Stat(m.path(n)); err != nil || !os.SameFile(used, ahead) {
		t.Errorf("it went on in chunk %d, and not in the one made ahead: %v", n, err)
	}
}

package chunkmgr

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/sys"
)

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

// open returns a Manager that shares no memory and no lock with any other.
func open(t *testing.T, dir string, opts *Options) *Manager {
	t.Helper()
	m, err := Open(dir, opts)
	check(t, err)
	return m
}

func create(t *testing.T, limits Limits) *Manager {
	t.Helper()
	m := open(t, t.TempDir(), nil)
	_, err := m.SetLimits(limits)
	check(t, err)
	return m
}

var roomy = Limits{MaxBytes: 1 << 20}

func oneBlock(_ Number, _ uint32, tail []byte) (uint32, error) {
	for i := range tail {
		tail[i] = 'x'
	}
	return 1, nil
}

func write(w *Writer, size int) error {
	if err := w.Put(size, oneBlock); !errors.Is(err, ErrNoRoom) {
		return err
	}
	return w.Rotate(size, oneBlock)
}

// live returns a Writer with one block in a new chunk.
func live(t *testing.T, m *Manager, size int) (*Writer, Number) {
	t.Helper()
	w := m.NewWriter(0)
	t.Cleanup(func() { _ = w.Close() })
	check(t, w.Rotate(size, oneBlock))
	n, _ := w.Position()
	return w, n
}

func parked(t *testing.T, m *Manager, size int) Number {
	t.Helper()
	w, n := live(t, m, size)
	check(t, w.Close())
	return n
}

// crashed leaves a chunk as a run of its own would that died after one write.
func crashed(t *testing.T, m *Manager) Number {
	t.Helper()
	w, n := live(t, open(t, m.dir, nil), 10)
	die(t, w)
	return n
}

// die does to a Writer what the death of its process would.
func die(t *testing.T, w *Writer) {
	t.Helper()
	w.closed = true
	w.background.Wait()
	for _, c := range []*chunk{w.current, w.takeSpare()} {
		if c != nil {
			check(t, errors.Join(c.mem.Unmap(), sys.Unlock(c.file), c.file.Close()))
		}
	}
}

// backdate moves the times in a chunk's header into the past.
func backdate(t *testing.T, m *Manager, n Number, by time.Duration) {
	t.Helper()
	r, err := m.openChunk(n, os.O_RDWR)
	check(t, err)
	r.header.created -= int64(by)
	r.header.written -= int64(by)
	_, err = r.file.WriteAt(r.header.encode(), 0)
	check(t, errors.Join(err, r.Close()))
}

func allIntact(r *Reader) Extent { return r.Published }

func acceptAny(*Reader) bool { return true }

func list(t *testing.T, m *Manager) *Listing {
	t.Helper()
	l, err := m.List()
	check(t, err)
	return l
}

func info(t *testing.T, m *Manager, n Number) Info {
	t.Helper()
	r, err := m.OpenChunk(n)
	check(t, err)
	defer r.Close()
	return r.Info
}

func numbers(t *testing.T, m *Manager) (all []Number) {
	t.Helper()
	for _, c := range list(t, m).Chunks {
		all = append(all, c.Number)
	}
	return all
}

func wantChunks(t *testing.T, m *Manager, want ...Number) {
	t.Helper()
	if got := numbers(t, m); !slices.Equal(got, want) {
		t.Fatalf("the store has chunks %v, want %v", got, want)
	}
}

// fingerprint changes whenever anything under dir is written, created or removed.
func fingerprint(t *testing.T, dir string) (all []string) {
	t.Helper()
	check(t, filepath.Walk(dir, func(path string, stat fs.FileInfo, err error) error {
		var content []byte
		if err == nil && !stat.IsDir() {
			content, err = os.ReadFile(path)
		}
		if err == nil {
			all = append(all, fmt.Sprint(path, stat.ModTime(), string(content)))
		}
		return err
	}))
	return all
}

// wantUntouched checks that action writes nothing under dir.
func wantUntouched(t *testing.T, dir string, action func()) {
	t.Helper()
	// Setting the times back shows up a write however coarse the clock is.
	check(t, filepath.Walk(dir, func(path string, _ fs.FileInfo, err error) error {
		return errors.Join(err, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	}))
	before := fingerprint(t, dir)
	action()
	if !slices.Equal(before, fingerprint(t, dir)) {
		t.Errorf("something under %s was written", dir)
	}
}

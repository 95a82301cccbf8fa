package sys

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/edsrzf/mmap-go"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *os.File {
	t.Helper()
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	check(t, err)
	t.Cleanup(func() { check(t, f.Close()) })
	return f
}

func TestWhichLocksExcludeEachOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	a, b := open(t, path), open(t, path)
	want := func(f *os.File, mode LockMode, granted bool) {
		t.Helper()
		if got, err := TryLock(f, mode); got != granted || err != nil {
			t.Fatalf("got %v, %v", got, err)
		}
	}
	want(a, Exclusive, true)
	want(b, Shared, false)
	check(t, Unlock(a))
	want(b, Shared, true)
	want(a, Exclusive, false)
	want(a, Shared, true)
}

func TestReservingKeepsWhatIsWritten(t *testing.T) {
	const size = 200_000
	for _, reserve := range []func(*os.File, int64, int64) error{Reserve, writeZeros} {
		f := open(t, filepath.Join(t.TempDir(), "file"))
		_, err := f.WriteString("head")
		check(t, errors.Join(err, reserve(f, 4, size)))
		got, err := os.ReadFile(f.Name())
		check(t, err)
		if !bytes.Equal(got, append([]byte("head"), make([]byte, size-4)...)) {
			t.Errorf("the file has %d bytes, and starts with %.8q", len(got), got)
		}
	}
}

func TestReleasedTailTakesNoDisk(t *testing.T) {
	const kept, size = 64 << 10, 1 << 20
	f := open(t, filepath.Join(t.TempDir(), "file"))
	used := func() int64 {
		stat, err := f.Stat()
		check(t, err)
		return DiskBytes(stat)
	}
	check(t, Reserve(f, 0, size))
	before := used()
	check(t, ReleaseTail(f, kept))
	if after := used(); before < size || after < kept || after > 2*kept {
		t.Errorf("it took %d bytes, and then %d", before, after)
	}
}

func guarded(touch func()) (err error) {
	defer Arm().Catch(&err)
	touch()
	return nil
}

func TestGuardTurnsAFaultIntoAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to truncate a mapped file")
	}
	f := open(t, filepath.Join(t.TempDir(), "file"))
	mem, err := mmap.MapRegion(f, 4096, mmap.RDWR, 0, 0)
	check(t, err)
	if err := guarded(func() { mem[0] = 1 }); !errors.Is(err, ErrFault) {
		t.Errorf("got %v", err)
	}
	if debug.SetPanicOnFault(false) {
		t.Error("the goroutine is left panicking on faults")
	}
	check(t, mem.Unmap())
}

func TestGuardDoesNotHideTheCallersBug(t *testing.T) {
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("the panic did not pass through")
		}
	}()
	var nowhere *int
	t.Errorf("the guard gave %v", guarded(func() { *nowhere = 1 }))
}

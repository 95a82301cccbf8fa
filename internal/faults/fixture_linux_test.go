package faults

import (
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

var (
	long = flag.Bool("long", false, "run the long form of each test")
	seed = flag.Uint64("seed", 1, "the seed of every random choice")
)

const (
	tightBudget = 256 << 10 // evicts soon
	roomyBudget = 1 << 20   // has the same chunks of 16 KiB
)

// scale returns how much a test does, in its usual and in its long form.
func scale[N ~int | ~int64](usual, inLongForm N) N {
	switch {
	case *long:
		return inLongForm
	case testing.Short():
		return max(usual/4, 1)
	}
	return usual
}

func seeded(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, stream)) }

// A failer is a test, of package testing or of rapid.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t failer, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func open(t failer, dir string, opts *store.Options) *store.Store {
	t.Helper()
	st, err := store.Open(dir, opts)
	check(t, err)
	return st
}

// reader returns a read-only store, which holds nothing that needs closing.
func reader(t failer, dir string) *store.Store {
	t.Helper()
	return open(t, dir, &store.Options{ReadOnly: true})
}

func newStore(t *testing.T, budget int64) (dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "store")
	check(t, open(t, dir, &store.Options{MaxBytes: budget}).Close())
	return dir
}

func chunkFiles(t failer, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "chunks", "*.chunk"))
	check(t, err)
	return paths
}

// replaceWithCopy makes the folder to a copy of the folder from.
func replaceWithCopy(t failer, to, from string) {
	t.Helper()
	check(t, os.RemoveAll(to))
	check(t, os.CopyFS(to, os.DirFS(from)))
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(testenv.Program(t, program), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v: %s", program, args, err, out)
	}
}

// mountTmpfs returns an empty file system of its own, which lasts as long as the test.
func mountTmpfs(t *testing.T, size string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size); err != nil {
		testenv.Missing(t, "the right to mount a file system: "+err.Error())
	}
	t.Cleanup(func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// newExt4 returns the path of an image with an empty file system.
func newExt4(t *testing.T, size string) (image string) {
	t.Helper()
	image = filepath.Join(t.TempDir(), "ext4.img")
	run(t, "mkfs.ext4", "-q", "-b", "4096", "-m", "0", image, size)
	return image
}

// mountImage mounts an image until unmount is called or the test ends. The journal is
// committed only when a program asks for it.
func mountImage(t *testing.T, image string) (dir string, unmount func()) {
	t.Helper()
	dir = t.TempDir()
	if out, err := exec.Command(testenv.Program(t, "mount"), "-o", "loop,commit=600", image, dir).CombinedOutput(); err != nil {
		testenv.Missing(t, "the right to mount an image: "+string(out))
	}
	unmount = func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) } // which frees the loop device too
	t.Cleanup(unmount)
	return dir, unmount
}

// Package testenv finds what tests need from outside the repository. A test skips
// without it, unless PROFSTORE_TEST_STRICT is set, as it is in CI.
package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/profstore/profstore/internal/sys"
)

const strictVariable = "PROFSTORE_TEST_STRICT"

// Missing ends a test that lacks something, which it names.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv(strictVariable) != "" {
		tb.Fatalf("needs %s", what)
	}
	tb.Skipf("needs %s", what)
}

// Rounds returns how often a test repeats itself: in full under CI, and otherwise, or with
// -short, just enough to be quick.
func Rounds(full, quick int) int {
	if os.Getenv(strictVariable) == "" || testing.Short() {
		return quick
	}
	return full
}

// Root returns the folder of the module.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Corpus returns a path in the corpus of real profiles, which lies beside the module.
func Corpus(tb testing.TB, elem ...string) string {
	tb.Helper()
	path := filepath.Join(append([]string{Root(), "..", "shared", "corpus"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "the corpus of real profiles")
	}
	return path
}

// Program returns the path of an outside program.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, "the program "+name)
	}
	return path
}

// DiskBytes returns what du would say of a folder, which may be changing. One walk could
// count both a file and the one that took its place, so it takes each file's smaller
// size in two walks.
func DiskBytes(dir string) (total int64) {
	first := fileSizes(dir)
	for path, size := range fileSizes(dir) {
		total += min(size, first[path])
	}
	return total
}

func fileSizes(dir string) map[string]int64 {
	sizes := map[string]int64{}
	_ = filepath.Walk(dir, func(path string, stat fs.FileInfo, err error) error {
		if err == nil {
			sizes[path] = sys.DiskBytes(stat)
		}
		return nil
	})
	return sizes
}

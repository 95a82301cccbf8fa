package index

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestFailureOfTheSystemIsNotDamage(t *testing.T) {
	// bbolt returns those of flock, mmap and fdatasync as they are.
	for _, cause := range []error{syscall.ENOLCK, syscall.ENOMEM, syscall.ENOSPC, fmt.Errorf("unmap error: %w", syscall.EINVAL)} {
		if err := At("index.db").classify(cause); errors.Is(err, ErrDamaged) || !errors.Is(err, cause) {
			t.Errorf("got %v", err)
		}
	}
}

func TestFileThatMayNotGrowIsNotDamaged(t *testing.T) {
	const pathVariable = "INDEX_TEST_PATH"
	keep := func(ChunkNumber) bool { return false }
	if path := os.Getenv(pathVariable); path != "" {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 256 << 10, Max: 256 << 10}); err != nil {
			t.Fatal(err)
		}
		err := At(path).Update([]*Chunk{{Number: 1, Series: [][]byte{make([]byte, 1<<20)}}}, keep, 1<<30)
		if err == nil || errors.Is(err, ErrDamaged) {
			t.Fatalf("got %v", err)
		}
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), pathVariable+"="+filepath.Join(t.TempDir(), "index.db"))
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

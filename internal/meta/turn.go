package meta

import (
	"errors"
	"os"
	"time"

	"github.com/profstore/profstore/internal/sys"
)

// LockName is the name of the file through which updates take turns.
const LockName = "meta.lock"

// ballast is the size of the lock file. Freeing space takes an update, and on a full
// disk that takes the space of the ballast.
const ballast = 4096

// A turn is the locked file.
type turn struct{ file *os.File }

// takeTurn locks the file at path. After the wait it replaces the file, which
// leaves a stopped holder with a lock that nobody asks for.
func takeTurn(path string, wait time.Duration) (turn, error) {
	deadline := time.Now().Add(wait)
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 4*time.Millisecond) {
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, sys.FileMode)
		if err != nil {
			return turn{}, err
		}
		locked, err := sys.TryLock(f, sys.Exclusive)
		if locked {
			return turn{f}, nil
		}
		if err := errors.Join(err, f.Close()); err != nil {
			return turn{}, err
		}
		if time.Now().After(deadline) {
			_ = os.Remove(path) // a neighbour may have just done the same
			deadline = time.Now().Add(wait)
		}
		time.Sleep(pause)
	}
}

func (t turn) hasSize(size int64) bool {
	stat, err := t.file.Stat()
	return err == nil && stat.Size() == size
}

// dropBallast reports whether it freed any space.
func (t turn) dropBallast() bool { return t.hasSize(ballast) && t.file.Truncate(0) == nil }

// end takes on ballast if there is room for it, and lets the next update in.
func (t turn) end() {
	if t.hasSize(0) {
		_ = sys.Reserve(t.file, 0, ballast)
	}
	_, _ = sys.Unlock(t.file), t.file.Close()
}

package meta

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/profstore/profstore/internal/sys"
)

// LockName is the name of the file through which updates take turns.
const LockName = "meta.lock"

// ballast is the least size of the lock file. Freeing space takes an update, and on a full
// disk that takes the space of the ballast.
const ballast = 2 * ballastPage

// An update takes one page at a time, since another writer may take the space before it does.
const ballastPage = 4096

// A turn is the locked file.
type turn struct{ file *os.File }

// Lock takes a turn that only keeps order among processes, as updates of the meta file do.
func Lock(path string, access sys.Access, wait time.Duration) (unlock func(), err error) {
	t, err := takeTurn(path, access, wait)
	return t.unlock, err
}

// takeTurn locks a file. After the wait it replaces the file, which
// leaves a stopped holder with a lock that nobody asks for.
func takeTurn(path string, access sys.Access, wait time.Duration) (turn, error) {
	deadline := time.Now().Add(wait)
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 4*time.Millisecond) {
		f, err := access.Open(path, os.O_RDWR)
		if err == nil {
			var locked bool
			if locked, err = sys.TryLock(f, sys.Exclusive); locked {
				return turn{f}, nil
			}
			err = errors.Join(err, f.Close())
		}
		// A member of the group may have just created the file, and not shared it yet.
		notYetShared := access.Shared && errors.Is(err, fs.ErrPermission)
		if err != nil && !notYetShared {
			return turn{}, err
		}
		if time.Now().After(deadline) {
			if os.Remove(path) != nil && notYetShared { // else a neighbour has just done the same
				return turn{}, err
			}
			deadline = time.Now().Add(wait)
		}
		time.Sleep(pause)
	}
}

func (t turn) size() int64 {
	stat, err := t.file.Stat()
	if err != nil {
		return 0
	}
	return stat.Size()
}

// dropBallast reports whether it freed any space.
func (t turn) dropBallast() bool {
	size := t.size()
	return size > 0 && t.file.Truncate((size-1)/ballastPage*ballastPage) == nil
}

// end takes on ballast if there is room for it, and lets the next update in.
func (t turn) end() {
	for size := t.size(); size < ballast; {
		next := (size/ballastPage + 1) * ballastPage
		if sys.Reserve(t.file, size, next) != nil {
			break
		}
		size = next
	}
	t.unlock()
}

func (t turn) unlock() { _, _ = sys.Unlock(t.file), t.file.Close() }

package sys

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/profstore/profstore/internal/probe"
)

// A LockMode says whom a file lock excludes.
type LockMode bool

// A shared lock excludes only an exclusive one.
const (
	Shared    LockMode = false
	Exclusive LockMode = true
)

// Sync makes a file, or the names in a folder, survive power loss.
func Sync(f *os.File) error {
	probe.Syncing(f, math.MaxInt64)
	return f.Sync()
}

// Claim locks a file of its own at path. It waits out a glance by IsClaimed, but no more. It returns
// the function that removes the file again, or nil if somebody else has the claim.
func (a Access) Claim(path string) (release func(), err error) {
	for try := 0; try < 8 && release == nil && err == nil; try++ {
		time.Sleep(time.Duration(try) * time.Millisecond)
		release, err = a.TryClaim(path)
	}
	return release, err
}

// TryClaim is Claim without waiting.
func (a Access) TryClaim(path string) (release func(), err error) {
	f, err := a.Open(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	locked, err := TryLock(f, Exclusive)
	mine, _ := f.Stat()
	if current, _ := os.Stat(path); !locked || !os.SameFile(mine, current) { // its last holder has just removed it
		return nil, errors.Join(err, f.Close())
	}
	return func() {
		if os.Remove(path) != nil {
			defer func() { _ = os.Remove(path) }() // Windows removes only a file that nobody has open
		}
		_, _ = Unlock(f), f.Close()
	}, nil
}

// IsClaimed reports whether a living process has the claim at path. In doubt it does.
func IsClaimed(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer f.Close()
	free, _ := TryLock(f, Shared)
	return !free || Unlock(f) != nil
}

// writeZeros reserves [from, to) where the file system has no call for it.
func writeZeros(f *os.File, from, to int64) error {
	zeros := make([]byte, min(to-from, 64<<10))
	for from < to {
		n, err := f.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from)
		if err != nil {
			return err
		}
		from += int64(n)
	}
	return nil
}

package sys

import (
	"errors"
	"math"
	"os"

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

// Claim locks a file of its own at path, without waiting. It returns the function that
// removes the file again, or nil if somebody else has the claim.
func (a Access) Claim(path string) (release func(), err error) {
	f, err := a.Open(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	locked, err := TryLock(f, Exclusive)
	mine, _ := f.Stat()
	if current, _ := os.Stat(path); !locked || !os.SameFile(mine, current) { // its last holder has just removed it
		return nil, errors.Join(err, f.Close())
	}
	return func() { _, _, _ = os.Remove(path), Unlock(f), f.Close() }, nil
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

//go:build unix

package sys

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// TryLock takes an advisory lock on f without waiting, and reports whether it did.
func TryLock(f *os.File, mode LockMode) (bool, error) {
	how := unix.LOCK_SH
	if mode == Exclusive {
		how = unix.LOCK_EX
	}
	err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, pathError("lock", f, err)
}

// Unlock releases the lock on f. Closing f is not enough while a mapping or a
// child between fork and exec still refers to it.
func Unlock(f *os.File) error {
	return pathError("unlock", f, unix.Flock(int(f.Fd()), unix.LOCK_UN))
}

// SyncDir makes the names in a directory survive power loss.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(Sync(dir), dir.Close())
}

// DiskBytes returns the space that a file takes, as du counts it.
func DiskBytes(info fs.FileInfo) int64 {
	return info.Sys().(*syscall.Stat_t).Blocks * 512
}

// Unlinked reports whether an open file has lost its last name.
func Unlinked(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink == 0 }

func isBusy(error) bool { return false }

func ownerOf(info fs.FileInfo) (user, group int, known bool) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid), true
}

func pathError(op string, f *os.File, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: f.Name(), Err: err}
}

// SpareFiles returns how many files a store may keep open only in case they are deleted: a
// quarter of the process's limit, and at most 1,024.
var SpareFiles = sync.OnceValue(func() int64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // none can be spared if it fails
	return int64(min(limit.Cur/4, 1024))
})

package sys

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// Windows locks are mandatory, so the locked byte lies far past any data.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }

// TryLock takes a lock on f without waiting, and reports whether it did.
func TryLock(f *os.File, mode LockMode) (bool, error) {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if mode == Exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, lockedByte())
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("LockFileEx", err)
}

// Unlock releases the lock on f.
func Unlock(f *os.File) error {
	return os.NewSyscallError("UnlockFileEx", windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, lockedByte()))
}

// SyncDir does nothing: Windows cannot sync a directory.
func SyncDir(string) error { return nil }

// DiskBytes returns the space that a file takes.
func DiskBytes(info fs.FileInfo) int64 { return info.Size() }

// ReleaseTail gives back the disk space from the offset on. Windows refuses to
// cut a file that anyone has mapped, which makes truncating safe there.
func ReleaseTail(f *os.File, from int64) error { return f.Truncate(from) }

// Unlinked reports false: Windows does not delete a file that is open.
func Unlinked(fs.FileInfo) bool { return false }

func isBusy(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

func ownerOf(fs.FileInfo) (user, group int, known bool) { return 0, 0, false }

// SpareFiles returns 0, since a file that is kept open here cannot be deleted.
func SpareFiles() int64 { return 0 }

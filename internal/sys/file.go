package sys

import "os"

// A LockMode says whom a file lock excludes.
type LockMode bool

// A shared lock excludes only an exclusive one.
const (
	Shared    LockMode = false
	Exclusive LockMode = true
)

// Files and folders are private to their owner, since profiles reveal code and data.
const (
	FileMode os.FileMode = 0o600
	DirMode  os.FileMode = 0o700
)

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

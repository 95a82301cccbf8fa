package sys

import (
	"os"

	"golang.org/x/sys/unix"
)

// ReleaseTail gives back the disk space from the offset on. It keeps the file's
// size, because a mapping faults past the end of its file.
func ReleaseTail(f *os.File, from int64) error {
	info, err := f.Stat()
	if err != nil || info.Size() <= from {
		return err
	}
	// fpunchhole_t is laid out as the start of fstore_t.
	hole := unix.Fstore_t{Offset: from, Length: info.Size() - from}
	return pathError("punch hole", f, unix.FcntlFstore(f.Fd(), unix.F_PUNCHHOLE, &hole))
}

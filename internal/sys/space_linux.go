package sys

import (
	"errors"
	"os"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/sys/unix"

	"github.com/profstore/profstore/internal/probe"
)

// Reserve allocates disk for [from, to) of f, growing it if need be, so that
// writes through a mapping cannot find the disk full.
func Reserve(f *os.File, from, to int64) error {
	err := fallocate(f, 0, from, to)
	if errors.Is(err, errors.ErrUnsupported) {
		return writeZeros(f, from, to)
	}
	return err
}

// ReleaseTail gives back the disk space from the offset on. It keeps the file's
// size, because a mapping faults past the end of its file.
func ReleaseTail(f *os.File, from int64) error {
	info, err := f.Stat()
	if err != nil || info.Size() <= from {
		return err
	}
	return fallocate(f, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, from, info.Size())
}

func fallocate(f *os.File, mode uint32, from, to int64) error {
	for {
		if err := unix.Fallocate(int(f.Fd()), mode, from, to-from); !errors.Is(err, unix.EINTR) {
			return pathError("fallocate", f, err)
		}
	}
}

// SyncMapped makes the mapped pages of f survive power loss.
func SyncMapped(f *os.File, pages mmap.MMap) error {
	probe.Syncing(f, int64(len(pages)))
	return pathError("msync", f, pages.Flush())
}

// ExpectTrickle advises that pages will be written slowly. Without it the kernel
// uses large folios, and syncing a few bytes writes half a megabyte.
func ExpectTrickle(pages []byte) { _ = unix.Madvise(pages, unix.MADV_RANDOM) }

// Populate faults pages in for writing, so that the writer does not have to.
func Populate(pages []byte) {
	_ = unix.Madvise(pages, unix.MADV_SEQUENTIAL)
	_ = unix.Madvise(pages, unix.MADV_POPULATE_WRITE)
}

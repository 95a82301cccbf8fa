//go:build !linux

package sys

import (
	"os"

	"github.com/edsrzf/mmap-go"
)

// Reserve allocates disk for [from, to) of f, growing it if need be, so that
// writes through a mapping cannot find the disk full.
func Reserve(f *os.File, from, to int64) error { return writeZeros(f, from, to) }

// SyncMapped makes the mapped pages of f survive power loss.
func SyncMapped(f *os.File, pages mmap.MMap) error {
	if err := pages.Flush(); err != nil {
		return err
	}
	return Sync(f) // flushing a mapping stops at the drive's cache
}

// ExpectTrickle is advice that only Linux takes.
func ExpectTrickle([]byte) {}

// Populate is advice that only Linux takes.
func Populate([]byte) {}

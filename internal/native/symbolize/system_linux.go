package symbolize

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// isInode also compares the generation, where both are known: a file that is built anew often
// gets the number of the one that was just removed.
func isInode(file *os.File, stat fs.FileInfo, inode, generation uint64) bool {
	const getVersion = 0x80087601 // FS_IOC_GETVERSION
	actual, err := unix.IoctlGetInt(int(file.Fd()), getVersion)
	return stat.Sys().(*syscall.Stat_t).Ino == inode && (err != nil || generation == 0 || uint32(actual) == uint32(generation))
}

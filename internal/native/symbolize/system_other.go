//go:build !linux

package symbolize

import (
	"io/fs"
	"os"
)

// isInode is false, since the recording was made on Linux, and so on another machine.
func isInode(*os.File, fs.FileInfo, uint64, uint64) bool { return false }

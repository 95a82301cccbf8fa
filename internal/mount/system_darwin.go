package mount

import "golang.org/x/sys/unix"

const unmountCommand = "umount"

// checkFUSE leaves it to go-fuse to look for macFUSE.
func checkFUSE() error { return nil }

func mountAdvice(error) string {
	return "Mounting needs macFUSE: install it with `brew install --cask macfuse`, and allow its system extension."
}

// detach takes a mount out of the tree even if it is in use, or dead.
func detach(dir string) error { return unix.Unmount(dir, unix.MNT_FORCE) }

// isInMkdir reports false: macOS does not tell.
func isInMkdir(uint32) bool { return false }

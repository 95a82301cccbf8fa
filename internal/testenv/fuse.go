package testenv

import (
	"os"
	"os/exec"
	"sync"
	"testing"
)

// FUSE ends a test that could not make a FUSE mount.
func FUSE(tb testing.TB) {
	tb.Helper()
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		Missing(tb, "/dev/fuse")
	}
	defer device.Close()
	if os.Geteuid() != 0 {
		Program(tb, "fusermount3")
	} else if !mayMount() {
		Missing(tb, "the right to mount")
	}
}

// mayMount tries what takes the same capability, which root lacks in most containers.
var mayMount = sync.OnceValue(func() bool { return exec.Command("unshare", "--mount", "true").Run() == nil })

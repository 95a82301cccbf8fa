package mount

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const unmountCommand = "fusermount3 -u"

const install = "Install FUSE with `apt install fuse3` or `dnf install fuse3`."

func checkFUSE() error {
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		return fmt.Errorf("FUSE is not available: %w\n%s Load it with `modprobe fuse`.\n"+
			"A container needs `--device /dev/fuse --cap-add SYS_ADMIN`. Without FUSE, `profstore serve` has the same files under /files/", err, install)
	}
	return device.Close()
}

// mountAdvice says what to do about a failure of go-fuse.
func mountAdvice(err error) string {
	if _, missing := errors.AsType[*exec.Error](err); missing {
		return "Mounting without root's rights takes the program fusermount3. " + install
	}
	return "You must own the mount point. A container needs `--device /dev/fuse --cap-add SYS_ADMIN`."
}

// detach takes a mount out of the tree even if it is in use, or dead.
func detach(dir string) error {
	err := syscall.Unmount(dir, syscall.MNT_DETACH)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	helper, err := exec.LookPath("fusermount3")
	if err != nil {
		helper = "fusermount"
	}
	if said, err := exec.Command(helper, "-u", "-z", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(said))
	}
	return nil
}

// isInMkdir reports whether a thread that waits for the mount is known to be making a folder.
// FUSE does not say what a look-up is for, and the kernel tells only those who may trace.
func isInMkdir(thread uint32) bool {
	const mkdirOfAMD64 = "83" // later machines have only mkdirat
	for range 100 {
		state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", thread))
		if string(state) != "running\n" {
			call, _, _ := strings.Cut(string(state), " ")
			return call == strconv.Itoa(syscall.SYS_MKDIRAT) || runtime.GOARCH == "amd64" && call == mkdirOfAMD64
		}
		time.Sleep(time.Millisecond) // it has asked, and is yet to fall asleep
	}
	return false
}

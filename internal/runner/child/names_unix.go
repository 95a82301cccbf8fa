//go:build unix

package child

import (
	"cmp"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// SignalName returns a name such as "SIGSEGV".
func SignalName(s syscall.Signal) string {
	return cmp.Or(unix.SignalName(s), "signal "+strconv.Itoa(int(s)))
}

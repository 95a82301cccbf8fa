//go:build unix

package testenv

import (
	"syscall"
	"time"
)

// CPUTime returns the CPU time that this process has used, or 0 where that is not known.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// LimitData has the kernel refuse this process more private memory than so many bytes.
func LimitData(bytes uint64) {
	if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: bytes, Max: bytes}); err != nil {
		panic(err)
	}
}

package cpuprofiler

import (
	"os"
	"runtime/metrics"
	"unsafe"

	"golang.org/x/sys/unix"
)

// stopProcessTimer leaves sampling to the timers of Go's own threads. The process's timer outlives
// execve, and its signal would kill the new program.
func stopProcessTimer() {
	var off unix.Itimerval
	// It is raw, because the goroutine is pinned. It fails only for a bad argument.
	_, _, _ = unix.RawSyscall(unix.SYS_SETITIMER, uintptr(unix.ItimerProf), uintptr(unsafe.Pointer(&off)), 0)
}

// hasCThreads reports whether the process has threads that Go did not start.
func hasCThreads() bool {
	all, _ := os.ReadDir("/proc/self/task")
	own := []metrics.Sample{{Name: "/sched/threads/total:threads"}}
	metrics.Read(own)
	return uint64(len(all)) > own[0].Value.Uint64()
}

//go:build !linux

package cpuprofiler

// Only on Linux does each thread have a timer, so elsewhere the process's stays on.
func stopProcessTimer() {}

func hasCThreads() bool { return false }

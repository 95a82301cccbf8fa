package main

import (
	"os"
	"syscall"
)

// peakMemory returns the most resident bytes that an ended process had.
func peakMemory(p *os.ProcessState) int64 { return p.SysUsage().(*syscall.Rusage).Maxrss << 10 }

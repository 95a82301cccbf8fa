// spinner SECONDS spends that much CPU time in hot, a function with no frame, far down a stack.
// On the way it recovers from faults, which the runtime handles as SIGSEGV.
package main

import (
	"os"
	"strconv"
	"syscall"
)

var sink int

//go:noinline
func hot(n int) (x int) {
	for i := range n {
		x = (x*31 + i) % 1000003
	}
	return x
}

//go:noinline
func descend(depth int) int {
	var padding [128]int // so that the stack is larger than a sample's copy of it
	if padding[sink&127] = depth; depth == 0 {
		return hot(2e6)
	}
	return descend(depth-1) + padding[depth]
}

func stumble(p *int) {
	defer func() { _ = recover() }()
	sink = *p
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	for used := (syscall.Rusage{}); float64(used.Utime.Nano()) < seconds*1e9; _ = syscall.Getrusage(0, &used) {
		sink += descend(sink & 1 * 50)
		stumble(nil)
	}
}

//go:build !go1.27

package cpuprofiler

import (
	"runtime"
	"unsafe"
)

// The runtime does not promise to keep this function, so it is used only with the releases of Go
// that are known to have it.
//
//go:linkname goroutineProfile runtime.pprof_goroutineProfileWithLabels
func goroutineProfile(stacks []stackRecord, tags []unsafe.Pointer) (n int, ok bool)

type stackRecord struct{ pcs []uintptr }

// EachLabelled visits the goroutines that have a pprof label, with its value and their program
// counters. The value is the very string that was set, so its address can tell apart goroutines
// that runtime/pprof would add up. Unlike [runtime.Stack], this does not stop the world meanwhile.
func EachLabelled(key string, visit func(value string, pcs []uintptr)) {
	var stacks []stackRecord
	var tags []unsafe.Pointer
	n, ok := runtime.NumGoroutine(), false
	for !ok {
		room := n + n/4 + 16
		stacks, tags = make([]stackRecord, room), make([]unsafe.Pointer, room)
		n, ok = goroutineProfile(stacks, tags)
	}
	for i, tag := range tags[:n] {
		for _, label := range labelsOf(tag) {
			if label.Key == key {
				visit(label.Value, stacks[i].pcs)
			}
		}
	}
}

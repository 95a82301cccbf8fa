package main

import (
	"runtime"
	"runtime/debug"
)

// deferFirstCollection lets the heap reach 40 MiB before the first garbage collection,
// which most queries end before. After it, the usual pace returns.
func deferFirstCollection() {
	usual := debug.SetGCPercent(1000)
	// The cleanup waits for the sweeper, which a query on every core holds up. The limit bounds the heap meanwhile.
	limit := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(limit, 96<<20))
	runtime.AddCleanup(new([64]byte), func(percent int) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, usual)
}

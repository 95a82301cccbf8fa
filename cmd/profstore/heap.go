package main

import (
	"runtime"
	"runtime/debug"
)

// deferFirstCollection lets the heap reach 40 MiB before the first garbage collection,
// which most queries end before. After it, the usual pace returns.
func deferFirstCollection() {
	usual := debug.SetGCPercent(1000)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

package main

import (
	"runtime"
	"runtime/debug"

	"github.com/profstore/profstore/internal/sys"
)

// deferFirstCollection lets the heap reach 40 MiB before the next garbage collection,
// which most queries end before. After it, the usual pace returns.
func deferFirstCollection() {
	usual := debug.SetGCPercent(1000)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// growHeapInHugePages is deferFirstCollection for a query that adds up stacks, which would spend
// a third of its time on page faults. Freed memory keeps the advice, and is the next to be used.
func growHeapInHugePages() {
	usual := debug.SetGCPercent(-1)
	sys.PreferHugePages(make([]byte, 32<<20))
	runtime.GC()
	debug.SetGCPercent(usual)
	deferFirstCollection()
}

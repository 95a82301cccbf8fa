// Package probe lets a test watch the moments at which a store is most fragile, to kill
// or stop the process there or to work out what a power cut would leave. With no watcher
// a call costs one load, and an append that fits its chunk makes none.
package probe

import (
	"os"
	"sync/atomic"
)

// A Point is a moment between two steps that must both happen.
type Point string

// The points, each named for the step that has just been taken.
const (
	ChunkClaimed   Point = "chunk-claimed"   // its file exists, and is empty
	ChunkCreated   Point = "chunk-created"   // it has a header, and the meta file does not know it
	ChunkEntered   Point = "chunk-entered"   // it has blocks, and the one before it is not sealed
	ChunkSealed    Point = "chunk-sealed"    // but not synced
	ChunkFlushed   Point = "chunk-flushed"   // its header does not say so
	ChunkResumed   Point = "chunk-resumed"   // it is marked live, and has no room in the budget
	ChunkRetired   Point = "chunk-retired"   // but not unlinked
	RecoverySynced Point = "recovery-synced" // the chunk is not marked as recovered
	RecoveryMarked Point = "recovery-marked" // its unused space is not given back
	MetaDrafted    Point = "meta-drafted"    // but not renamed
	MetaRenamed    Point = "meta-renamed"    // its folder is not synced
	IndexOpened    Point = "index-opened"    // for writing
	IndexChanged   Point = "index-changed"   // the commit comes next

	SummaryWritten   Point = "summary-written"   // its file is synced, and the manifest does not list it
	SummaryPublished Point = "summary-published" // the files that it replaces are not deleted
)

// Points lists every Point.
var Points = []Point{
	ChunkClaimed, ChunkCreated, ChunkEntered, ChunkSealed, ChunkFlushed, ChunkResumed, ChunkRetired,
	RecoverySynced, RecoveryMarked, MetaDrafted, MetaRenamed, IndexOpened, IndexChanged, SummaryWritten, SummaryPublished,
}

// A Watcher is called on whichever goroutine does the work.
type Watcher interface {
	Reached(Point)
	// Syncing says that a folder, or the first n bytes of a file, are about to be synced.
	Syncing(f *os.File, n int64)
}

var watcher atomic.Pointer[Watcher]

// Watch has w told of everything in this process, until stop is called.
func Watch(w Watcher) (stop func()) {
	watcher.Store(&w)
	return func() { watcher.Store(nil) }
}

// Reached tells the watcher, if there is one.
func Reached(p Point) {
	if w := watcher.Load(); w != nil {
		(*w).Reached(p)
	}
}

// Syncing tells the watcher, if there is one.
func Syncing(f *os.File, n int64) {
	if w := watcher.Load(); w != nil {
		(*w).Syncing(f, n)
	}
}

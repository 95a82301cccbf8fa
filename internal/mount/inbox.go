//go:build linux || darwin

package mount

import (
	"slices"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/view"
	"github.com/profstore/profstore/store"
)

const inboxName = "inbox"

const (
	maxHeldBytes = 512 << 20 // of all the files in the inbox
	maxEntries   = 1000      // files and folders
	maxImports   = 2         // at once
)

// An inbox accounts for what has been written into it. An imported file stays, for its writer
// to rename or to read back, until its room is needed.
type inbox struct {
	top     topFolder
	st      *store.Store
	files   *view.FS
	log     func(format string, args ...any)
	created time.Time
	imports chan struct{}

	mu      sync.Mutex // guards the rest, and is taken after an upload's
	entries []entry    // the oldest first
	bytes   int64
	closed  bool
}

// An entry is a file or a folder in the inbox.
type entry interface {
	// evict removes the entry if nothing is lost by that, and returns the bytes that it held.
	evict() (freed int64, evicted bool)
}

func newInbox(st *store.Store, files *view.FS, log func(string, ...any)) *inbox {
	box := &inbox{st: st, files: files, log: log, created: time.Now(), imports: make(chan struct{}, maxImports)}
	box.top.box = box
	return box
}

// add finds room for an entry.
func (box *inbox) add(e entry) bool {
	box.mu.Lock()
	defer box.mu.Unlock()
	if box.closed || !box.evictUntil(func() bool { return len(box.entries) < maxEntries }) {
		return false
	}
	box.entries = append(box.entries, e)
	return true
}

// resize finds room for more bytes, or gives some back.
func (box *inbox) resize(by int64) bool {
	box.mu.Lock()
	defer box.mu.Unlock()
	if !box.evictUntil(func() bool { return box.bytes+by <= maxHeldBytes }) {
		return false
	}
	box.bytes += by
	return true
}

func (box *inbox) evictUntil(fits func() bool) bool {
	for i := 0; !fits() && i < len(box.entries); {
		if freed, evicted := box.entries[i].evict(); evicted {
			box.entries, box.bytes = slices.Delete(box.entries, i, i+1), box.bytes-freed
		} else {
			i++
		}
	}
	return fits()
}

func (box *inbox) remove(gone entry, bytes int64) {
	box.mu.Lock()
	defer box.mu.Unlock()
	box.entries, box.bytes = slices.DeleteFunc(box.entries, func(e entry) bool { return e == gone }), box.bytes-bytes
}

// close waits for the imports that are under way, makes those that are due, and allows no more.
func (box *inbox) close() {
	box.mu.Lock()
	entries := slices.Clone(box.entries)
	box.closed = true
	box.mu.Unlock()
	for _, e := range entries {
		if u, isFile := e.(*upload); isFile {
			u.abandon()
		}
	}
}

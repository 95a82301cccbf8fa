package formats

import (
	"fmt"

	"github.com/profstore/profstore/store"
)

// Two bytes of a file can stand for an event that takes a hundred in memory, so the limit on a
// file's size is not enough.
const (
	MaxEvents   = 5_000_000 // samples, markers and counter values
	MaxEntries  = 1 << 22   // in a table that they refer to
	MaxFrames   = 1 << 20   // different ones, in a format that has no such table
	MaxPaths    = 1 << 22   // in a CallTree
	MaxDepth    = 1 << 16   // frames in a stack, as in the store
	MaxThreads  = 1 << 18
	MaxProfiles = 1 << 16 // in a file that has several
)

// Within returns an error that names the limit if n is past it.
func Within(n, limit int, what string) error {
	if n > limit {
		return fmt.Errorf("%w: more than the limit of %d %s", store.ErrTooLarge, limit, what)
	}
	return nil
}

// CheckDepth is Within for the frames in a stack.
func CheckDepth(frames int) error { return Within(frames, MaxDepth, "frames in a stack") }

package chunkmgr

import (
	"errors"
	"fmt"

	"github.com/profstore/profstore/internal/meta"
)

// Errors from Open.
var (
	// ErrNoStore means that a read-only Open found no store in the directory.
	ErrNoStore = errors.New("no store here")
	// ErrForeign means that a file which is not ours has a name that a store needs.
	ErrForeign = meta.ErrForeign
	// ErrVersion means that the store has a format newer than this code reads.
	ErrVersion = meta.ErrVersion
)

// Errors from writing.
var (
	// ErrReadOnly means that the store was opened read-only.
	ErrReadOnly = errors.New("store is open read-only")
	// ErrNoRoom means that the bytes need a new chunk.
	ErrNoRoom = errors.New("no room in the current chunk")
	// ErrFull means that the budget is spent and nothing more may be evicted.
	ErrFull = errors.New("store is full")
	// ErrTooLarge means that the bytes would not fit even an empty store.
	ErrTooLarge = errors.New("too large")
	// ErrClosed means that the receiver was closed.
	ErrClosed = errors.New("already closed")
)

// Errors from reading.
var (
	// ErrEvicted means that the data existed and was evicted or cleared.
	ErrEvicted = errors.New("evicted")
	// ErrNoChunk means that no chunk ever had the number.
	ErrNoChunk = errors.New("no such chunk")
	// ErrDamaged means that stored bytes are missing or wrong. See [DamageError].
	ErrDamaged = meta.ErrDamaged
)

// A DamageError locates bytes that cannot be read. It matches ErrDamaged.
type DamageError struct {
	Path   string
	Offset uint32
	// Unsynced says that the bytes were never synced, so that power loss explains
	// their state. Otherwise the disk or another program changed them.
	Unsynced bool
	Cause    error
}

func (e *DamageError) Error() string {
	what := "damaged"
	if e.Unsynced {
		what = "unsynced tail lost"
	}
	return fmt.Sprintf("%s: %s at offset %d: %v", e.Path, what, e.Offset, e.Cause)
}

// Unwrap returns ErrDamaged and the cause.
func (e *DamageError) Unwrap() []error { return []error{ErrDamaged, e.Cause} }

package store

import "github.com/profstore/profstore/store/model"

// Errors from Open.
var (
	// ErrNoStore means that a read-only Open found no store in the directory.
	ErrNoStore = model.ErrNoStore
	// ErrForeign means that a file which is not ours has a name that a store needs.
	ErrForeign = model.ErrForeign
	// ErrVersion means that the store has a format newer than this code reads.
	ErrVersion = model.ErrVersion
)

// Errors from writing.
var (
	// ErrClosed means that the store or the session was closed.
	ErrClosed = model.ErrClosed
	// ErrReadOnly means that the store was opened read-only.
	ErrReadOnly = model.ErrReadOnly
	// ErrFull means that the budget is spent and nothing more may be evicted.
	ErrFull = model.ErrFull
	// ErrTooLarge means that a record is past one of the stated limits.
	ErrTooLarge = model.ErrTooLarge
	// ErrNoSample means that a thread has no sample to repeat.
	ErrNoSample = model.ErrNoSample
	// ErrInvalid means that an argument breaks a rule, which the error names.
	ErrInvalid = model.ErrInvalid
)

// Errors from reading.
var (
	// ErrEvicted means that a block was evicted or pruned.
	ErrEvicted = model.ErrEvicted
	// ErrBadIndex means that no raw block starts at an index.
	ErrBadIndex = model.ErrBadIndex
	// ErrDamaged means that stored bytes are missing or wrong.
	ErrDamaged = model.ErrDamaged
	// ErrPartial comes with a valid result, which lacks whatever could not be read.
	ErrPartial = model.ErrPartial
	// ErrNoSession means that the store holds no session with an ID.
	ErrNoSession = model.ErrNoSession
	// ErrNoData means that a query selects no profile and no sample.
	ErrNoData = model.ErrNoData
	// ErrAmbiguous means that a query selects values that cannot be added.
	ErrAmbiguous = model.ErrAmbiguous
	// ErrOverflow means that a sum does not fit 64 bits.
	ErrOverflow = model.ErrOverflow
)

package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/mmapring"
)

// Errors from Open.
var (
	// ErrNoStore means that a read-only Open found no store in the directory.
	ErrNoStore = chunkmgr.ErrNoStore
	// ErrForeign means that a file which is not ours has a name that a store needs.
	ErrForeign = chunkmgr.ErrForeign
	// ErrVersion means that the store has a format newer than this code reads.
	ErrVersion = chunkmgr.ErrVersion
)

// Errors from writing.
var (
	// ErrClosed means that the store or the session was closed.
	ErrClosed = chunkmgr.ErrClosed
	// ErrReadOnly means that the store was opened read-only.
	ErrReadOnly = chunkmgr.ErrReadOnly
	// ErrFull means that the budget is spent and nothing more may be evicted.
	ErrFull = chunkmgr.ErrFull
	// ErrTooLarge means that a record is past one of the stated limits.
	ErrTooLarge = chunkmgr.ErrTooLarge
	// ErrNoSample means that a thread has no sample to repeat.
	ErrNoSample = errors.New("no sample to repeat")
	// ErrInvalid means that an argument breaks a rule, which the error names.
	ErrInvalid = errors.New("invalid")
)

// Errors from reading.
var (
	// ErrEvicted means that a block was evicted or pruned.
	ErrEvicted = mmapring.ErrEvicted
	// ErrBadIndex means that no raw block starts at an index.
	ErrBadIndex = mmapring.ErrBadIndex
	// ErrDamaged means that stored bytes are missing or wrong.
	ErrDamaged = chunkmgr.ErrDamaged
	// ErrPartial comes with a valid result, which lacks whatever was damaged.
	ErrPartial = errors.New("the answer is partial")
	// ErrNoSession means that the store holds no session with an ID.
	ErrNoSession = errors.New("no such session")
	// ErrNoData means that a query selects no profile and no sample.
	ErrNoData = errors.New("nothing matches")
	// ErrAmbiguous means that a query selects values that cannot be added.
	ErrAmbiguous = errors.New("these values cannot be added")
	// ErrOverflow means that a sum does not fit 64 bits.
	ErrOverflow = tally.ErrOverflow
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// A damageLog collects what a query could not read.
type damageLog struct {
	first []error // one for each of the first few files, since damage comes in runs
	files map[string]bool
	each  func(*chunkmgr.DamageError) // if set, it is told of all
}

const maxDamageShown = 5

func (l *damageLog) add(damage *chunkmgr.DamageError) {
	if l.each != nil {
		l.each(damage)
	}
	if l.files[damage.Path] {
		return
	}
	if l.files == nil {
		l.files = map[string]bool{}
	}
	if l.files[damage.Path] = true; len(l.first) < maxDamageShown {
		l.first = append(l.first, damage)
	}
}

// absorb logs err if it is damage and drops it if it is eviction, which is an
// ordinary outcome of reading. It returns any other error.
func (l *damageLog) absorb(err error) error {
	if damage, ok := errors.AsType[*chunkmgr.DamageError](err); ok {
		l.add(damage)
		return nil
	}
	if errors.Is(err, ErrEvicted) || errors.Is(err, chunkmgr.ErrNoChunk) {
		return nil
	}
	return err
}

// err returns nil, or an error that matches ErrPartial and ErrDamaged.
func (l *damageLog) err() error {
	if len(l.first) == 0 {
		return nil
	}
	causes := slices.Clip(l.first)
	if more := len(l.files) - len(causes); more > 0 {
		causes = append(causes, fmt.Errorf("and %d more files", more))
	}
	return fmt.Errorf("%w: %w", ErrPartial, errors.Join(causes...))
}

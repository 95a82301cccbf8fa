// Package archive ships the records of a store to a folder or a bucket as Parquet, each exactly
// once. docs/archive.md has the schema.
//
// It only reads the store, and keeps nothing on this machine. The destination has a journal for
// each store, which says how far each session has been shipped. A batch is committed by replacing
// the journal, if nobody else has, with one that holds the batch's files too. They are then copied
// out of it. So whoever finds files in a journal can finish the work, with the same bytes under
// the same names, however often that was tried before and whatever the store has lost since.
package archive

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/profstore/profstore/internal/sys"
)

const (
	defaultBatchBytes = 16 << 20

	attempts     = 5 // that Ship makes in a row while no batch gets through
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute
)

// An Archiver ships one store to one destination. It is not safe for concurrent use, but any
// number of them may work on the same pair.
type Archiver struct {
	// Store is the store's folder. It is opened for each pass, and so may be replaced.
	Store string
	To    Destination
	// Log is told of lost records, of damage, and of failures that will be tried again.
	Log func(format string, args ...any)

	damage []string // what was logged last

	// Tests set these. Zero gives the default.
	batchBytes int64
	shorten    func(time.Duration) time.Duration // is asked before each sleep
}

// Ship ships what the store holds and the destination lacks. It tries again after failures that last
// a few seconds. The Result is valid with an error too.
func (a *Archiver) Ship(ctx context.Context) (Result, error) {
	var result Result
	for failures := 0; ; failures++ {
		before := result.batches
		err := a.pass(ctx, &result)
		if result.batches > before {
			failures = 0
		}
		if err == nil || !isTransient(err) || failures+1 == attempts {
			return result, err
		}
		if !a.sleep(ctx, backoff(failures)) {
			return result, ctx.Err()
		}
	}
}

// backoff is spread out, so that a fleet does not come back all at once.
func backoff(failures int) time.Duration {
	longest := min(firstBackoff<<min(failures, 20), maxBackoff)
	return longest - rand.N(longest/2)
}

// isTransient reports whether err may go away with nobody's help.
func isTransient(err error) bool {
	return errors.Is(err, errChanged) || errors.Is(err, errUnavailable)
}

// sleep reports whether ctx has lasted.
func (a *Archiver) sleep(ctx context.Context, d time.Duration) bool {
	if a.shorten != nil {
		d = a.shorten(d)
	}
	return sys.Sleep(ctx, d) == nil
}

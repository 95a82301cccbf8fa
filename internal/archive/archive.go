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
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/profstore/profstore/store"
)

const (
	defaultBatchBytes = 16 << 20
	maxDamage         = 100 // warnings that are remembered, so as not to repeat them

	attempts     = 5 // that Ship makes in a row while no batch gets through
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute

	glanceInterval = 5 * time.Second  // between looks at how fast the ring turns
	lastPassLimit  = 20 * time.Second // less than Kubernetes grants a pod that it stops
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
	batchBytes      int64
	backoff, glance time.Duration
}

// A Result counts what was shipped.
type Result struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	Rows  Rows  `json:"rows"`

	// LostRecords left the store before they were shipped. They do not include those of
	// LostSessions, which left it whole, or with their ends.
	LostRecords  uint64 `json:"lost_records"`
	LostSessions uint64 `json:"lost_sessions"`

	batches int    // that were seen to be committed, by anyone
	counted string // the first file of the last batch that was added
}

// add counts a batch, unless it is the last one being put in place again.
func (r *Result) add(files []file, rows Rows) {
	if len(files) == 0 || files[0].key == r.counted {
		return
	}
	for _, f := range files {
		r.Files, r.Bytes = r.Files+1, r.Bytes+int64(len(f.data))
	}
	r.Rows = Rows{r.Rows.Sessions + rows.Sessions, r.Rows.Samples + rows.Samples, r.Rows.Markers + rows.Markers, r.Rows.Counters + rows.Counters}
	r.counted = files[0].key
}

// Rows counts the rows of each table.
type Rows struct {
	Sessions int64 `json:"sessions"`
	Samples  int64 `json:"samples"`
	Markers  int64 `json:"markers"`
	Counters int64 `json:"counters"`
}

// Ship ships what the store holds and the destination lacks. It rides out failures that last a
// few seconds. The Result is valid with an error too.
func (a *Archiver) Ship(ctx context.Context) (Result, error) {
	var result Result
	for failures := 0; ; failures++ {
		before := result.batches
		err := a.pass(ctx, &result)
		if result.batches > before {
			failures = 0
		}
		if err == nil || !mayPass(err) || failures+1 == attempts {
			return result, err
		}
		if !sleep(ctx, a.delay(failures)) {
			return result, ctx.Err()
		}
	}
}

// Watch ships at each interval, and once more when ctx ends. It tells shipped of each pass that
// did something. Once it has got going it outlasts any failure, and returns only that of the
// last pass.
func (a *Archiver) Watch(ctx context.Context, interval time.Duration, shipped func(Result) error) error {
	ship := func(ctx context.Context) (failure, fatal error) {
		result, err := a.Ship(ctx)
		if result.Files > 0 || result.LostRecords > 0 || result.LostSessions > 0 {
			return err, shipped(result)
		}
		return err, nil
	}
	for failures, sound := 0, false; ctx.Err() == nil; {
		mark, _ := a.turned(ctx)
		err, fatal := ship(ctx)
		switch {
		case fatal != nil:
			return fatal
		case err == nil:
			if failures > 0 {
				a.Log("shipping again")
			}
			failures, sound = 0, true
			a.rest(ctx, interval, mark)
		case ctx.Err() != nil:
		case !sound && !mayPass(err) && !errors.Is(err, store.ErrNoStore):
			return err // a wrong setting is best seen at once
		default:
			delay := a.delay(failures + 2)
			a.Log("%v; trying again in %v", err, delay.Round(time.Millisecond))
			sleep(ctx, delay)
			failures++
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastPassLimit)
	defer cancel()
	if err := errors.Join(ship(last)); err != nil {
		return fmt.Errorf("stopped before everything was shipped: %w", err)
	}
	return nil
}

// rest waits for the interval, or until the ring has turned by a quarter since the mark.
func (a *Archiver) rest(ctx context.Context, interval time.Duration, mark float64) {
	for end := time.Now().Add(interval); sleep(ctx, min(time.Until(end), cmp.Or(a.glance, glanceInterval))) && time.Now().Before(end); {
		if now, err := a.turned(ctx); err == nil && now-mark >= 0.25 {
			return
		}
	}
}

// turned returns about how many budgets have been written to the store in its life.
func (a *Archiver) turned(ctx context.Context) (float64, error) {
	st, err := store.Open(a.Store, &store.Options{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer st.Close()
	stats, err := statsOf(ctx, st)
	return (float64(stats.Evicted.Bytes) + float64(stats.Bytes)) / float64(stats.MaxBytes), err
}

// delay is spread out, so that a fleet does not come back all at once.
func (a *Archiver) delay(failures int) time.Duration {
	longest := min(cmp.Or(a.backoff, firstBackoff)<<min(failures, 20), maxBackoff)
	return longest - rand.N(longest/2)
}

// mayPass reports whether err may go away with nobody's help.
func mayPass(err error) bool {
	return errors.Is(err, errChanged) || errors.Is(err, errUnavailable)
}

// sleep reports whether ctx has lasted.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

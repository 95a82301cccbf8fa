package archive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/profstore/profstore/store"
)

const (
	pollInterval  = 5 * time.Second  // between checks of how much has been written
	lastPassLimit = 20 * time.Second // less than Kubernetes grants a pod that it stops
)

// Watch ships at each interval, and once more when ctx ends. It tells shipped of each pass that
// did something. After its first success it tries again after any failure, and returns only that of the
// last pass.
func (a *Archiver) Watch(ctx context.Context, interval time.Duration, shipped func(Result) error) error {
	ship := func(ctx context.Context) (failure, fatal error) {
		result, err := a.Ship(ctx)
		if result.Files > 0 || result.LostRecords > 0 || result.LostSessions > 0 {
			return err, shipped(result)
		}
		return err, nil
	}
	for failures, hasSucceeded := 0, false; ctx.Err() == nil; {
		mark, _ := a.budgetsWritten(ctx)
		err, fatal := ship(ctx)
		switch {
		case fatal != nil:
			return fatal
		case err == nil:
			if failures > 0 {
				a.Log("shipping again")
			}
			failures, hasSucceeded = 0, true
			a.waitForNextPass(ctx, interval, mark)
		case ctx.Err() != nil:
		case !hasSucceeded && !isTransient(err) && !errors.Is(err, store.ErrNoStore):
			return err // a wrong setting is best seen at once
		default:
			delay := backoff(failures + 2)
			a.Log("%v; trying again in %v", err, delay.Round(time.Millisecond))
			a.sleep(ctx, delay)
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

// waitForNextPass waits for the interval, or until a quarter of the budget has been written since the mark.
func (a *Archiver) waitForNextPass(ctx context.Context, interval time.Duration, mark float64) {
	for end := time.Now().Add(interval); a.sleep(ctx, min(time.Until(end), pollInterval)) && time.Now().Before(end); {
		if now, err := a.budgetsWritten(ctx); err == nil && now-mark >= 0.25 {
			return
		}
	}
}

// budgetsWritten returns about how many budgets have been written to the store in its life.
func (a *Archiver) budgetsWritten(ctx context.Context) (float64, error) {
	st, err := store.Open(a.Store, &store.Options{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer st.Close()
	stats, err := statsOf(ctx, st)
	return (float64(stats.Evicted.Bytes) + float64(stats.Bytes)) / float64(stats.MaxBytes), err
}

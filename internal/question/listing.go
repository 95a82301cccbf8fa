package question

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Lister emits rows in batches, which are never empty and not to be kept.
type Lister[T any] = func(ctx context.Context, src Source, emit func(rows []T) error) error

// Convert returns the Lister of each row in another form.
func Convert[T, U any](list Lister[T], convert func(*T) U) Lister[U] {
	return func(ctx context.Context, src Source, emit func([]U) error) error {
		return list(ctx, src, func(rows []T) error {
			converted := make([]U, len(rows))
			for i := range rows {
				converted[i] = convert(&rows[i])
			}
			return emit(converted)
		})
	}
}

// A Listing says how events are listed.
type Listing struct {
	Limit   int
	Summary bool
	Follow  bool // go on with new events until the context ends
}

func (l *Listing) params(things, summary string) []selection.Param {
	return []selection.Param{
		{Name: "summary", Value: selection.Switch(&l.Summary), Usage: summary},
		limitParam(&l.Limit, "show only the latest so many "+things+", or so many rows of a summary"),
	}
}

// warnOfDamage tells of damage as it is met, since a follower has no end at which to tell.
func warnOfDamage[T any](src Source, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if errors.Is(err, store.ErrPartial) {
				src.Warnf("%v", err)
			} else if !yield(item, err) {
				return
			}
		}
	}
}

func emitLast[T any](read analysis.Outcome, rows []T, emit func([]T) error) error {
	if read.Failure == nil && len(rows) > 0 {
		read.Failure = emit(rows)
	}
	return read.Err()
}

// sortedRun is how many events are put in order of time at once. A longer list is in order
// except where the store's own order is off by more than half of this.
const sortedRun = 400_000

// byTime puts events in order on their way out.
type byTime[T any] struct {
	Listing
	timeOf func(*T) time.Time
	emit   func([]T) error

	read    analysis.Outcome
	pending []T
}

func (l *byTime[T]) add(item T) error {
	switch l.pending = append(l.pending, item); {
	case l.Follow:
		return l.release(1)
	case l.Limit > 0 && len(l.pending)/2 >= max(l.Limit, 2048):
		l.trim()
	case l.Limit == 0 && len(l.pending) >= sortedRun:
		l.trim()
		return l.release(sortedRun / 2)
	}
	return nil
}

// trim sorts the pending events, and drops those that are too old for the limit.
func (l *byTime[T]) trim() {
	slices.SortStableFunc(l.pending, func(a, b T) int { return l.timeOf(&a).Compare(l.timeOf(&b)) })
	if l.Limit > 0 && len(l.pending) > l.Limit {
		l.pending = slices.Delete(l.pending, 0, len(l.pending)-l.Limit)
	}
}

func (l *byTime[T]) release(n int) error {
	err := l.emit(l.pending[:n])
	l.pending = slices.Delete(l.pending, 0, n)
	return err
}

func (l *byTime[T]) finish() error {
	l.trim()
	return emitLast(l.read, l.pending, l.emit)
}

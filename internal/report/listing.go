package report

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Lister emits rows in batches, which are never empty and not to be kept.
type Lister[T any] = func(ctx context.Context, src Source, emit func(rows []T) error) error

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

// A MarkersQuestion asks for markers, or for their summary.
type MarkersQuestion struct {
	Listing
	Filter MarkerFilter
}

// Params returns the ways to change the question.
func (q *MarkersQuestion) Params() []selection.Param {
	return append([]selection.Param{
		{Name: "marker", Value: selection.Text(&q.Filter.Name), Usage: "the markers of this `name`"},
		{Name: "min-duration", Value: selection.Length(&q.Filter.MinDuration), Usage: "the intervals that took at least this `length` of time, such as 100ms"},
		{Name: "grep", Value: selection.Text(&q.Filter.Text), Usage: "the markers with this `text` in their name or fields, in any case"},
	}, q.params("markers", "show the count, p50, p99 and maximum of each type and name")...)
}

// List is the Lister of markers, by time.
func (q *MarkersQuestion) List(ctx context.Context, src Source, emit func([]Marker) error) error {
	stored := src.Store.Markers(ctx, src.Query)
	if q.Follow {
		stored = warning(src, src.Store.FollowMarkers(ctx, src.Query))
	}
	var pairing Pairing
	list := byTime[Marker]{Listing: q.Listing, emit: emit, timeOf: func(m *Marker) time.Time { return m.Time }}
	Each(&list.read, stored, func(m store.Marker) error {
		if start, _ := pairing.Add(&m); q.Filter.Accepts(&m, &start) {
			return list.add(NewMarker(&m))
		}
		return nil
	})
	return list.finish()
}

// Summarise is the Lister of the summary.
func (q *MarkersQuestion) Summarise(ctx context.Context, src Source, emit func([]MarkerGroup) error) error {
	var (
		read    Outcome
		pairing Pairing
		summary MarkerSummary
	)
	Each(&read, src.Store.Markers(ctx, src.Query), Always(func(m store.Marker) {
		start, paired := pairing.Add(&m)
		if m.Phase != markers.Start && q.Filter.Accepts(&m, &start) {
			if paired {
				m.Type = cmp.Or(m.Type, start.Type)
			}
			summary.Add(&m)
		}
	}))
	for _, m := range pairing.Unfinished() {
		if q.Filter.Accepts(&m, &m) {
			summary.Add(&m)
		}
	}
	return emitLast(read, first(summary.Groups(), q.Limit), emit)
}

// A CountersQuestion asks for the values of counters, or for their summary.
type CountersQuestion struct {
	Listing
	Name string
}

// Params returns the ways to change the question.
func (q *CountersQuestion) Params() []selection.Param {
	return append([]selection.Param{
		{Name: "counter", Value: selection.Text(&q.Name), Usage: "the counter of this `name`"},
	}, q.params("values", "show the first, last, least and greatest value of each counter")...)
}

func (q *CountersQuestion) values(ctx context.Context, src Source) iter.Seq2[store.CounterValue, error] {
	if src.Query.Type = cmp.Or(q.Name, src.Query.Type); q.Follow {
		return warning(src, src.Store.FollowCounters(ctx, src.Query))
	}
	return src.Store.Counters(ctx, src.Query)
}

// List is the Lister of values, by time.
func (q *CountersQuestion) List(ctx context.Context, src Source, emit func([]CounterValue) error) error {
	list := byTime[CounterValue]{Listing: q.Listing, emit: emit, timeOf: func(v *CounterValue) time.Time { return v.Time }}
	Each(&list.read, q.values(ctx, src), func(v store.CounterValue) error { return list.add(NewCounterValue(&v)) })
	return list.finish()
}

// Summarise is the Lister of the summary.
func (q *CountersQuestion) Summarise(ctx context.Context, src Source, emit func([]CounterGroup) error) error {
	var read Outcome
	var summary CounterSummary
	Each(&read, q.values(ctx, src), Always(func(v store.CounterValue) { summary.Add(&v) }))
	return emitLast(read, first(summary.Groups(), q.Limit), emit)
}

// warning tells of damage as it is met, since a follower has no end at which to tell.
func warning[T any](src Source, items iter.Seq2[T, error]) iter.Seq2[T, error] {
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

func emitLast[T any](read Outcome, rows []T, emit func([]T) error) error {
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

	read    Outcome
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

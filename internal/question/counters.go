package question

import (
	"cmp"
	"context"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Counters asks for the values of counters, or for their summary.
type Counters struct {
	Listing
	Name string
}

// Params returns the ways to change the question.
func (q *Counters) Params() []selection.Param {
	return append([]selection.Param{
		{Name: "counter", Value: selection.Text(&q.Name), Usage: "the counter of this `name`"},
	}, q.params("values", "show the first, last, least and greatest value of each counter")...)
}

// narrow returns src for the counter that is asked for. Following takes no summaries.
func (q *Counters) narrow(src Source) Source {
	if src.Query.Type = cmp.Or(q.Name, src.Query.Type); !q.Follow {
		src.Source = src.Using(store.Summaries{Use: store.WhereEvicted})
	}
	return src
}

// List is the Lister of values, by time. Of those that are evicted, it has the last of each summary.
func (q *Counters) List(ctx context.Context, src Source, emit func([]events.CounterValue) error) error {
	empty := byTime[events.CounterValue]{Listing: q.Listing, emit: emit, timeOf: func(v *events.CounterValue) time.Time { return v.Time }}
	return listLatest(ctx, q.narrow(src), store.OfCounters, empty, func(src Source, list *byTime[events.CounterValue], count func() error) time.Time {
		add := func(v store.CounterValue) error { return cmp.Or(count(), list.add(events.NewCounterValue(&v))) }
		if q.Follow {
			analysis.Each(&list.read, warnOfDamage(src, src.Store.FollowCounters(ctx, src.Query)), add)
			return time.Time{}
		}
		analysis.Each(&list.read, src.View.CounterStats(ctx, src.Query), func(stats store.CounterStats) error {
			return cmp.Or(count(), list.add(events.NewSummarisedValue(&stats)))
		})
		analysis.Each(&list.read, src.View.Counters(ctx, src.Query), add)
		return time.Time{}
	})
}

// Summarise is the Lister of the summary.
func (q *Counters) Summarise(ctx context.Context, src Source, emit func([]events.CounterGroup) error) error {
	var read analysis.Outcome
	var summary events.CounterSummary
	src = q.narrow(src)
	_, read.Failure = WarnOfBasis(ctx, src.Source, store.OfCounters)
	analysis.Each(&read, src.View.CounterStats(ctx, src.Query), analysis.Always(func(stats store.CounterStats) { summary.AddStats(&stats) }))
	inOrder := map[store.SessionID]bool{}
	analysis.Each(&read, src.View.Sessions(ctx, store.Query{Name: src.Query.Name}), analysis.Always(func(s store.SessionInfo) { inOrder[s.ID] = events.WrittenInOrder(&s) }))
	analysis.Each(&read, src.View.Counters(ctx, src.Query), analysis.Always(func(v store.CounterValue) { summary.Add(&v, inOrder[v.Session]) }))
	return emitLast(read, first(summary.Groups(), q.Limit), emit)
}

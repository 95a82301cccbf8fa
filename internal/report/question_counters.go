package report

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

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
	Each(&list.read, q.values(ctx, src), func(v store.CounterValue) error { return list.add(newCounterValue(&v)) })
	return list.finish()
}

// Summarise is the Lister of the summary.
func (q *CountersQuestion) Summarise(ctx context.Context, src Source, emit func([]CounterGroup) error) error {
	var read Outcome
	var summary counterSummary
	Each(&read, q.values(ctx, src), Always(func(v store.CounterValue) { summary.Add(&v) }))
	return emitLast(read, first(summary.Groups(), q.Limit), emit)
}

package question

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/profstore/profstore/internal/analysis"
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

func (q *Counters) values(ctx context.Context, src Source) iter.Seq2[store.CounterValue, error] {
	if src.Query.Type = cmp.Or(q.Name, src.Query.Type); q.Follow {
		return warnOfDamage(src, src.Store.FollowCounters(ctx, src.Query))
	}
	return src.View.Counters(ctx, src.Query)
}

// List is the Lister of values, by time.
func (q *Counters) List(ctx context.Context, src Source, emit func([]analysis.CounterValue) error) error {
	empty := byTime[analysis.CounterValue]{Listing: q.Listing, emit: emit, timeOf: func(v *analysis.CounterValue) time.Time { return v.Time }}
	return listLatest(ctx, src, empty, func(src Source, list *byTime[analysis.CounterValue], count func() error) time.Time {
		analysis.Each(&list.read, q.values(ctx, src), func(v store.CounterValue) error { return cmp.Or(count(), list.add(analysis.NewCounterValue(&v))) })
		return time.Time{}
	})
}

// Summarise is the Lister of the summary.
func (q *Counters) Summarise(ctx context.Context, src Source, emit func([]analysis.CounterGroup) error) error {
	var read analysis.Outcome
	var summary analysis.CounterSummary
	inOrder := map[store.SessionID]bool{}
	analysis.Each(&read, src.View.Sessions(ctx, store.Query{Name: src.Query.Name}), analysis.Always(func(s store.SessionInfo) { inOrder[s.ID] = analysis.WrittenInOrder(&s) }))
	analysis.Each(&read, q.values(ctx, src), analysis.Always(func(v store.CounterValue) { summary.Add(&v, inOrder[v.Session]) }))
	return emitLast(read, first(summary.Groups(), q.Limit), emit)
}

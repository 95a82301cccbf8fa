package store

import (
	"context"
	"iter"

	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/history"
	"github.com/profstore/profstore/store/internal/query"
)

// Basis says what the answer to q about a subject rests on: what comes from summaries, and what
// is missing. Ask it of the [View] that gives the answer.
func (r *questions) Basis(ctx context.Context, q Query, of Subject) (Basis, error) {
	return askWithSummaries(ctx, r, func(cat *catalog.Catalog) (Basis, error) { return query.Basis(ctx, cat, q, of) })
}

// MarkerStats yields the sums that stand in for markers under q's Summaries. With the markers that
// Markers yields for the same query, they count each one once.
func (r *questions) MarkerStats(ctx context.Context, q Query) iter.Seq2[MarkerStats, error] {
	return stream(ctx, r, q, query.MarkerStats)
}

// CounterStats is to Counters what MarkerStats is to Markers.
func (r *questions) CounterStats(ctx context.Context, q Query) iter.Seq2[CounterStats, error] {
	return stream(ctx, r, q, query.CounterStats)
}

// KeptMarkers yields the slowest few intervals of each name among those that are evicted. They
// have no stacks, and MarkerStats has counted them.
func (r *questions) KeptMarkers(ctx context.Context, q Query) iter.Seq2[Marker, error] {
	q.Summaries.Use = WhereEvicted
	return stream(ctx, r, q, query.KeptMarkers)
}

// KeptCrashes yields what summaries keep of crashed sessions. Once those have been merged, that is only
// the first and the latest of each signature.
func (r *questions) KeptCrashes(ctx context.Context, q Query) iter.Seq2[KeptCrash, error] {
	q.Summaries.Use = WhereEvicted
	return stream(ctx, r, q, query.KeptCrashes)
}

// Departure says when and why a session's last records left the store. It is nil if some are
// still there, or if there never was such a session.
func (r *questions) Departure(ctx context.Context, id SessionID) (*Departure, error) {
	return askWithSummaries(ctx, r, func(cat *catalog.Catalog) (*Departure, error) {
		set, err := cat.Summaries()
		if err != nil {
			return nil, err
		}
		return cat.Departure(set, id), nil
	})
}

// Reach says, for each name in order, how far back the store holds it.
func (r *questions) Reach(ctx context.Context) ([]Reach, error) {
	return askWithSummaries(ctx, r, history.Reach)
}

// SetSummaries says whether the store's writers make summaries, as they do in a new store. It
// binds every process. Those that exist stay until they are pruned, or expire.
func (st *Store) SetSummaries(on bool) error {
	if err := st.checkWritable(); err != nil {
		return err
	}
	return st.history.SetOff(!on)
}

func askWithSummaries[T any](ctx context.Context, r *questions, answer func(*catalog.Catalog) (T, error)) (none T, err error) {
	cat, done, err := r.catalogWithSummaries(ctx)
	if err != nil {
		return none, err
	}
	defer done()
	return answer(cat)
}

// catalogWithSummaries returns a catalog that keeps its files open. Otherwise a chunk could go
// between the decision to do without its summary, and its reading.
func (r *questions) catalogWithSummaries(ctx context.Context) (_ *catalog.Catalog, done func(), err error) {
	if r != &r.st.questions {
		cat, err := r.catalog(ctx)
		return cat, func() {}, err
	}
	v, err := r.st.View(ctx)
	if err != nil {
		return nil, nil, err
	}
	return v.cat, v.Close, nil
}

// catalogFor returns the catalog to put q to.
func (r *questions) catalogFor(ctx context.Context, q *Query) (_ *catalog.Catalog, done func(), err error) {
	if query.UsesSummaries(q) {
		return r.catalogWithSummaries(ctx)
	}
	cat, err := r.catalog(ctx)
	return cat, func() {}, err
}

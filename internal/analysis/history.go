package analysis

import (
	"context"

	"github.com/profstore/profstore/internal/blame"
	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

// history reads the terms that keep accepts. Summaries stand in for records that still exist only
// where they give so many bins. keep may be given a term more than once.
func (s Source) history(ctx context.Context, table *callpath.Table, bins int, keep func(*store.Term) bool) (*blame.History, error) {
	s.Query.Summaries = store.Summaries{Use: s.Query.Summaries.Use, Functions: true}
	h := blame.NewHistory(callpath.NewReader(table, s.Filter))
	err := s.terms(ctx, func(t *store.Term) error {
		if keep(t) {
			h.Add(t)
		} else if t.Summary != nil {
			h.AddCalls(t.Summary.NewCalls)
		}
		return nil
	})
	if !Failed(err) && s.Query.Summaries.Use == store.WhereFaster && h.NeedsDetail(bins) {
		return s.Using(store.Summaries{Use: store.WhereEvicted}).history(ctx, table, bins, keep)
	}
	return h, err
}

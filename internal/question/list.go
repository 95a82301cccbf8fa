package question

import (
	"cmp"
	"context"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A List asks for a function's values by line.
type List struct {
	Function string
	Limit    int
}

// Params implements Question. The function is not among them, since a command takes it as an argument.
func (q *List) Params() []selection.Param {
	q.Limit = 5
	return []selection.Param{limitParam(&q.Limit, "show this many of the functions that match, or 0 for all")}
}

// Answer implements Question.
func (q *List) Answer(ctx context.Context, src Source) (*analysis.Listing, error) {
	if q.Function == "" {
		return nil, selection.Errorf("name a function")
	}
	tree, err := src.CallTree(ctx)
	listing := analysis.NewListing(cmp.Or(tree, &store.CallTree{}), q.Function)
	caveats, err := WarnOfCaveats(ctx, src.Source, listing.Measure, listing.Total, err)
	if listing.Basis = caveats.Basis; len(listing.Functions) == 0 && tree != nil {
		return nil, &analysis.UnknownFunctionError{Name: q.Function}
	}
	if all := len(listing.Functions); q.Limit > 0 && all > q.Limit {
		src.Warnf("%d functions match, and these are the costliest", all)
	}
	listing.Functions = slices.Clip(first(listing.Functions, q.Limit))
	return listing, err
}

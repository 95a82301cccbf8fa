package question

import (
	"cmp"
	"context"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Top asks for the costliest functions.
type Top struct {
	Limit    int
	Sort, By string
}

// A TopAnswer is the start of a Top.
type TopAnswer struct {
	*analysis.Top
	Basis analysis.Basis `json:"basis,omitzero"`
	Rows  int            `json:"-"` // before the limit
}

// Params implements Question.
func (q *Top) Params() []selection.Param {
	q.Limit = 20
	return []selection.Param{
		limitParam(&q.Limit, "show this many functions, or 0 for all"),
		selection.OneOf(&q.Sort, "sort", "rank by", "self", "total"),
		selection.OneOf(&q.By, "by", "a row for each", "function", "file", "line"),
	}
}

// Answer implements Question.
func (q *Top) Answer(ctx context.Context, src Source) (TopAnswer, error) {
	rank := analysis.NewTop
	if grouping := map[string]analysis.Grouping{"file": analysis.ByFile, "line": analysis.ByLine}[q.By]; grouping != nil {
		rank = func(tree *store.CallTree) *analysis.Top { return analysis.NewTopBy(tree, grouping) }
	} else { // which is all that summaries know
		src.Source = src.ForTotals()
	}
	tree, err := src.CallTree(ctx)
	top := rank(cmp.Or(tree, &store.CallTree{}))
	caveats, err := WarnOfCaveats(ctx, src.Source, top.Measure, top.Total, err)
	top.Estimated = caveats.Estimated
	if q.Sort == "total" {
		top.SortByTotal()
	}
	answer := TopAnswer{top, caveats.Basis, len(top.Functions)}
	top.Functions = first(top.Functions, q.Limit)
	return answer, err
}

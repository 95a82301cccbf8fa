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
	Rows int `json:"-"` // before the limit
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
	tree, err := src.CallTree(ctx)
	top := analysis.NewTopBy(cmp.Or(tree, &store.CallTree{}), map[string]analysis.Grouping{"function": analysis.ByFunction, "file": analysis.ByFile, "line": analysis.ByLine}[q.By])
	top.Estimated, err = WarnOfCaveats(ctx, src.Source, top.Measure, top.Total, err)
	if q.Sort == "total" {
		top.SortByTotal()
	}
	answer := TopAnswer{top, len(top.Functions)}
	top.Functions = first(top.Functions, q.Limit)
	return answer, err
}

package question

import (
	"context"
	"fmt"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
)

// A Diff asks how the selection differs from a base.
type Diff struct {
	Base          selection.Base
	Normalization analysis.Normalization
	Limit, Nodes  int
	All           bool
}

// A DiffAnswer is a Diff with only the functions that were asked for.
type DiffAnswer struct {
	analysis.Diff
	Nodes []analysis.Node `json:"nodes,omitzero"`
	Whole *analysis.Diff  `json:"-"`
}

// BaseParams are the Params that say what is compared, and not how much of it is shown.
func (q *Diff) BaseParams() []selection.Param {
	return append(q.Base.Params(), selection.OneOf(&q.Normalization, "normalize", "scale the base by", analysis.ByDuration, analysis.ByTotal, analysis.Unscaled))
}

// Params implements Question.
func (q *Diff) Params() []selection.Param {
	q.Limit = 20
	return append(q.BaseParams(),
		limitParam(&q.Limit, "show this many functions, or 0 for all"),
		selection.Param{Name: "all", Value: selection.Switch(&q.All), Usage: "list the changes within noise too"},
		selection.Param{Name: "nodes", Value: selection.Count(&q.Nodes, 0), Usage: "add to the JSON a call tree with this many of the largest calls"})
}

// Answer implements Question. It has no empty answer, since a gate must not pass for want of data.
func (q *Diff) Answer(ctx context.Context, src Source) (*DiffAnswer, error) {
	if q.Base.IsZero() {
		return nil, selection.Errorf("say what to compare with: give base-session, base-label, base-name, base-since or base-until")
	}
	base, err := NewSource(q.Base.Of(src.spec), src.now)
	if err != nil {
		return nil, fmt.Errorf("the base: %w", err)
	}
	base.View = src.View
	d, err := analysis.NewDiff(ctx, src.Source, base.Source, q.Normalization)
	if d == nil {
		return nil, err
	}
	answer := &DiffAnswer{Diff: *d, Whole: d}
	if !q.All {
		answer.Functions = d.Functions[:d.CountSignificant()]
	}
	if answer.Functions = first(answer.Functions, q.Limit); q.Nodes > 0 {
		answer.Nodes = d.Tree(0, q.Nodes).Nodes
	}
	return answer, err
}

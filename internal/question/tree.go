package question

import (
	"context"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
)

// A Tree asks for a call tree.
type Tree struct{ analysis.TreeOptions }

// A TreeAnswer is a Tree. One of a function's callees comes with its callers.
type TreeAnswer struct {
	*analysis.Tree
	Callers []analysis.Node `json:"callers,omitzero"`
	Basis   analysis.Basis  `json:"basis,omitzero"`
}

// Params implements Question.
func (q *Tree) Params() []selection.Param {
	q.MinShare = 0.01
	return []selection.Param{
		{Name: "invert", Value: selection.Switch(&q.Inverted), Usage: "go from callees to callers"},
		{Name: "function", Value: selection.Text(&q.Function), Usage: "show the callers and callees of the function of this `name`"},
		{Name: "depth", Value: selection.Count(&q.MaxDepth, 0), Usage: "show this many `levels` (default all)"},
		{Name: "min", Value: (*selection.Percentage)(&q.MinShare), Usage: "leave out the calls below this `percent` of the total, or of the function"},
		{Name: "nodes", Value: selection.Count(&q.MaxNodes, 0), Usage: "keep only this many of the largest calls (default all)"},
	}
}

// Answer implements Question.
func (q *Tree) Answer(ctx context.Context, src Source) (answer TreeAnswer, err error) {
	src.Source = src.ForPaths()
	calls, partial := src.CallTree(ctx)
	if calls == nil {
		caveats, err := WarnOfCaveats(ctx, src.Source, analysis.Measure{}, 0, partial)
		return TreeAnswer{Tree: &analysis.Tree{Nodes: []analysis.Node{}}, Basis: caveats.Basis}, err
	}
	opts := q.TreeOptions
	if answer.Tree, err = analysis.NewTree(calls, opts); err != nil {
		return answer, err
	}
	if opts.Function != "" && !opts.Inverted {
		opts.Inverted = true
		callers, err := analysis.NewTree(calls, opts)
		if err != nil {
			return answer, err
		}
		answer.Callers = callers.Nodes
	}
	caveats, err := WarnOfCaveats(ctx, src.Source, answer.Measure, answer.Total, partial)
	answer.Basis = caveats.Basis
	return answer, err
}

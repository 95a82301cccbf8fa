package analysis

import (
	"context"
	"slices"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

// ReadPaths gets the calls that Tree needs, of the sides that summaries have answered without any.
func (d *Diff) ReadPaths(ctx context.Context) error { return d.ReadPathsFrom(ctx, store.WhereEvicted) }

// ReadPathsFrom is ReadPaths with any use of summaries.
func (d *Diff) ReadPathsFrom(ctx context.Context, use store.SummaryUse) error {
	for i, side := range d.sides {
		if d.trees[i].Functions == nil {
			continue
		}
		tree, err := side.View.CallTree(ctx, side.Using(store.Summaries{Use: use, Paths: true}).Query)
		if tree == nil {
			return err
		}
		dropLines(tree)
		d.trees[i] = tree
	}
	return nil
}

// Tree returns, after ReadPaths, the calls of both sides, each with its Base. It leaves out those below a
// share of the total, and keeps at most maxNodes unless that is 0.
func (d *Diff) Tree(minShare float64, maxNodes int) *Tree {
	all := callpath.NewTable()
	base, values := pathValues(all, d.trees[0]), pathValues(all, d.trees[1])
	for id, v := range base {
		values[id].base = d.scaled(v.total)
	}
	return &Tree{d.Measure, d.Total, layOut(all, values, d.Total, TreeOptions{MinShare: minShare, MaxNodes: maxNodes})}
}

// Calls returns those of the selection.
func (d *Diff) Calls() *store.CallTree { return d.trees[1] }

// Top ranks the functions of the selection.
func (d *Diff) Top() *Top { return NewTop(d.trees[1]) }

// Profile returns the difference as pprof's -diff_base makes it: the samples of the base
// are negative and labelled, so that pprof shows percentages of the base.
func (d *Diff) Profile(ctx context.Context) (*store.Profile, error) {
	base, err := d.sides[0].ForPaths().Profile(ctx)
	if base == nil {
		return nil, err
	}
	p, err := d.sides[1].ForPaths().Profile(ctx)
	if p == nil {
		return nil, err
	}
	// Rounding each sample alone would bias the many small ones all the same way.
	var exact, rounded int64
	for _, s := range base.Samples {
		exact += s.Values[0]
		v := d.scaled(exact) - rounded
		if rounded += v; v != 0 {
			labels := append(slices.Clip(s.Labels), store.Label{Key: "pprof::base", Value: "true"})
			p.Samples = append(p.Samples, store.Sample{Stack: s.Stack, Values: []int64{-v}, Labels: labels})
		}
	}
	return p, err
}

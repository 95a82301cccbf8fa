package report

import (
	"cmp"
	"slices"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// A Top lists the functions of a profile, the costliest first.
type Top struct {
	Kind      store.Kind `json:"kind"`
	Type      string     `json:"type"`
	Unit      string     `json:"unit"`
	Total     int64      `json:"total"` // empty stacks included
	Functions []Function `json:"functions"`
}

// A Function has the values of the samples that end in it, and that pass through it.
type Function struct {
	Name  string `json:"name"`
	Self  int64  `json:"self"`
	Total int64  `json:"total"`
}

// NewTop ranks the functions of p by the self value of its default type.
func NewTop(p *store.Profile) (*Top, error) {
	column := p.DefaultIndex()
	tree, err := newCallTree(p, column)
	if err != nil {
		return nil, err
	}
	top := &Top{
		Kind: p.Kind, Type: p.Types[column].Name, Unit: p.Types[column].Unit, Total: tree.nodes[0].total,
		Functions: make([]Function, len(tree.names)),
	}
	open := make([]int, len(tree.names)) // a recursive function counts once, at its outermost call
	var visit func(nodeID)
	visit = func(caller nodeID) {
		for id := tree.nodes[caller].child; id != 0; id = tree.nodes[id].next {
			n := &tree.nodes[id]
			f := &top.Functions[n.function]
			f.Name, err = tree.names[n.function], cmp.Or(err, tally.Add(&f.Self, n.self))
			if open[n.function]++; open[n.function] == 1 {
				err = cmp.Or(err, tally.Add(&f.Total, n.total))
			}
			visit(id)
			open[n.function]--
		}
	}
	if visit(0); err != nil {
		return nil, err
	}
	slices.SortFunc(top.Functions, func(a, b Function) int {
		return cmp.Or(cmp.Compare(magnitude(b.Self), magnitude(a.Self)), cmp.Compare(magnitude(b.Total), magnitude(a.Total)), cmp.Compare(a.Name, b.Name))
	})
	return top, nil
}

// magnitude ranks a large fall beside a large rise.
func magnitude(v int64) uint64 { return uint64(max(v, -v)) }

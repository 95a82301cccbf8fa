package analysis

import (
	"cmp"
	"slices"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

// A Tree is a call tree in which the calls of one function by one caller are merged.
type Tree struct {
	Measure
	Total int64 `json:"total"` // of the whole selection
	// Nodes is in depth-first order, the costliest first among those of one parent.
	Nodes []Node `json:"nodes"`
}

// A Node is a function, reached by one path.
type Node struct {
	Name  string `json:"name"`
	Depth int    `json:"depth"`
	Self  int64  `json:"self"`
	Total int64  `json:"total"`
	// Base is the total on the other side of a diff, normalised.
	Base int64 `json:"base,omitempty"`
}

// TreeOptions shape a Tree. The zero value gives all of it, from the roots down.
type TreeOptions struct {
	// Inverted makes a node's children its callers.
	Inverted bool
	// Function, if set, is the only root. Stacks are cut at its outermost call, so that a
	// recursive function counts once.
	Function string

	MaxDepth int     // the number of levels, or 0 for all
	MinShare float64 // of the total, or of the Function's; smaller nodes are left out
	MaxNodes int     // only so many of the largest, or 0 for all
}

// NewTree merges the calls of a tree. It fails only with an *UnknownFunctionError.
func NewTree(tree *store.CallTree, opts TreeOptions) (*Tree, error) {
	if tree.Functions != nil && (opts.Function != "" || opts.Inverted) {
		tree = restoreRoots(tree, opts)
	}
	all := callpath.NewTable()
	values, whole := pathValues(all, tree), tree.Total
	if f, known := all.Find(opts.Function); opts.Function != "" && !known {
		return nil, unknownFunction(opts.Function, all.Names)
	} else if opts.Function != "" || opts.Inverted {
		if all, values = reroot(all, values, f, opts); opts.Function != "" {
			whole = values[0].total
		}
	}
	return &Tree{MeasureOf(tree.Kind, tree.Type), tree.Total, layOut(all, values, whole, opts)}, nil
}

type pathValue struct{ self, total, base int64 }

// pathValues adds a tree's paths to p, and returns the values of each.
func pathValues(p *callpath.Table, tree *store.CallTree) []pathValue {
	values, stack := make([]pathValue, len(p.Steps)), []callpath.ID{0}
	bySite := make([]callpath.FunctionID, len(tree.Sites)) // from 1
	for _, call := range tree.Calls {
		if bySite[call.Site] == 0 {
			bySite[call.Site] = p.Function(tree.Sites[call.Site].Function) + 1
		}
		id := p.Extend(stack[call.Depth], bySite[call.Site]-1)
		if stack = append(stack[:call.Depth+1], id); int(id) == len(values) {
			values = append(values, pathValue{})
		}
		values[id].self += call.Self
		values[id].total += call.Self
	}
	addUp(p, values)
	return values
}

// addUp adds each path's total to those of its callers.
func addUp(p *callpath.Table, values []pathValue) {
	for id := len(values) - 1; id > 0; id-- {
		values[p.Steps[id].Caller].total += values[id].total
	}
}

// reroot returns the paths that opts asks for, where root is its Function.
func reroot(from *callpath.Table, values []pathValue, root callpath.FunctionID, opts TreeOptions) (*callpath.Table, []pathValue) {
	to := callpath.NewTable()
	to.Names = from.Names
	moved := []pathValue{{}}
	extend := func(caller callpath.ID, f callpath.FunctionID) callpath.ID {
		id := to.Extend(caller, f)
		if int(id) == len(moved) {
			moved = append(moved, pathValue{})
		}
		return id
	}
	invert := func(id callpath.ID, v int64) {
		var end callpath.ID
		for depth := 0; id != 0 && (opts.MaxDepth == 0 || depth < opts.MaxDepth); id, depth = from.Steps[id].Caller, depth+1 {
			end = extend(end, from.Steps[id].Function)
		}
		moved[end].total += v
	}
	below := make([]callpath.ID, len(from.Steps)) // where a path through the root went
	for id := callpath.ID(1); int(id) < len(from.Steps); id++ {
		step, v := from.Steps[id], values[id]
		switch {
		case opts.Function == "":
			if v.self != 0 {
				invert(id, v.self)
				top := extend(0, step.Function)
				moved[top].self += v.self
			}
		case below[step.Caller] == 0 && step.Function != root:
		case !opts.Inverted:
			below[id] = extend(below[step.Caller], step.Function)
			moved[below[id]].self += v.self
			moved[below[id]].total += v.self
		default:
			if below[id] = extend(0, root); below[step.Caller] == 0 {
				invert(id, v.total)
			}
			if step.Function == root {
				moved[below[id]].self += v.self
			}
		}
	}
	addUp(to, moved)
	return to, moved
}

// layOut lists the paths that opts keeps.
func layOut(p *callpath.Table, values []pathValue, whole int64, opts TreeOptions) []Node {
	size := func(id callpath.ID) uint64 { return max(magnitude(values[id].total), magnitude(values[id].base)) }
	var kept []callpath.ID
	depths := make([]int, len(values))
	for id := callpath.ID(1); int(id) < len(values); id++ {
		depths[id] = depths[p.Steps[id].Caller] + 1
		if (opts.MaxDepth == 0 || depths[id] <= opts.MaxDepth) && float64(size(id)) >= opts.MinShare*float64(magnitude(whole)) {
			kept = append(kept, id)
		}
	}
	if opts.MaxNodes > 0 && len(kept) > opts.MaxNodes { // among equals, a caller comes first
		slices.SortFunc(kept, func(a, b callpath.ID) int { return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a, b)) })
		kept = kept[:opts.MaxNodes]
	}
	children := map[callpath.ID][]callpath.ID{}
	for _, id := range kept {
		children[p.Steps[id].Caller] = append(children[p.Steps[id].Caller], id)
	}
	nodes := []Node{}
	name := func(id callpath.ID) string { return p.Names[p.Steps[id].Function] }
	var visit func(callpath.ID, int)
	visit = func(parent callpath.ID, depth int) {
		slices.SortFunc(children[parent], func(a, b callpath.ID) int {
			return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(name(a), name(b)))
		})
		for _, id := range children[parent] {
			v := values[id]
			nodes = append(nodes, Node{name(id), depth, v.self, v.total, v.base})
			visit(id, depth+1)
		}
	}
	visit(0, 0)
	return nodes
}

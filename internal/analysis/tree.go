package analysis

import (
	"cmp"
	"slices"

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
	all := newPaths()
	values, whole := pathValues(all, tree), tree.Total
	if f, known := all.functions[opts.Function]; opts.Function != "" && !known {
		return nil, all.unknown(opts.Function)
	} else if opts.Function != "" || opts.Inverted {
		if all, values = reroot(all, values, f, opts); opts.Function != "" {
			whole = values[0].total
		}
	}
	return &Tree{MeasureOf(tree.Kind, tree.Type), tree.Total, layOut(all, values, whole, opts)}, nil
}

type pathValue struct{ self, total, base int64 }

// pathValues adds a tree's paths to p, and returns the values of each.
func pathValues(p *paths, tree *store.CallTree) []pathValue {
	values, stack := make([]pathValue, len(p.steps)), []pathID{0}
	bySite := make([]functionID, len(tree.Sites)) // from 1
	for _, call := range tree.Calls {
		if bySite[call.Site] == 0 {
			bySite[call.Site] = p.function(tree.Sites[call.Site].Function) + 1
		}
		id := p.extend(stack[call.Depth], bySite[call.Site]-1)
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
func addUp(p *paths, values []pathValue) {
	for id := len(values) - 1; id > 0; id-- {
		values[p.steps[id].caller].total += values[id].total
	}
}

// reroot returns the paths that opts asks for, where root is its Function.
func reroot(from *paths, values []pathValue, root functionID, opts TreeOptions) (*paths, []pathValue) {
	to := newPaths()
	to.names = from.names
	moved := []pathValue{{}}
	extend := func(caller pathID, f functionID) pathID {
		id := to.extend(caller, f)
		if int(id) == len(moved) {
			moved = append(moved, pathValue{})
		}
		return id
	}
	invert := func(id pathID, v int64) {
		var end pathID
		for depth := 0; id != 0 && (opts.MaxDepth == 0 || depth < opts.MaxDepth); id, depth = from.steps[id].caller, depth+1 {
			end = extend(end, from.steps[id].function)
		}
		moved[end].total += v
	}
	below := make([]pathID, len(from.steps)) // where a path through the root went
	for id := pathID(1); int(id) < len(from.steps); id++ {
		step, v := from.steps[id], values[id]
		switch {
		case opts.Function == "":
			if v.self != 0 {
				invert(id, v.self)
				top := extend(0, step.function)
				moved[top].self += v.self
			}
		case below[step.caller] == 0 && step.function != root:
		case !opts.Inverted:
			below[id] = extend(below[step.caller], step.function)
			moved[below[id]].self += v.self
			moved[below[id]].total += v.self
		default:
			if below[id] = extend(0, root); below[step.caller] == 0 {
				invert(id, v.total)
			}
			if step.function == root {
				moved[below[id]].self += v.self
			}
		}
	}
	addUp(to, moved)
	return to, moved
}

// layOut lists the paths that opts keeps.
func layOut(p *paths, values []pathValue, whole int64, opts TreeOptions) []Node {
	size := func(id pathID) uint64 { return max(magnitude(values[id].total), magnitude(values[id].base)) }
	var kept []pathID
	depths := make([]int, len(values))
	for id := pathID(1); int(id) < len(values); id++ {
		depths[id] = depths[p.steps[id].caller] + 1
		if (opts.MaxDepth == 0 || depths[id] <= opts.MaxDepth) && float64(size(id)) >= opts.MinShare*float64(magnitude(whole)) {
			kept = append(kept, id)
		}
	}
	if opts.MaxNodes > 0 && len(kept) > opts.MaxNodes { // among equals, a caller comes first
		slices.SortFunc(kept, func(a, b pathID) int { return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a, b)) })
		kept = kept[:opts.MaxNodes]
	}
	children := map[pathID][]pathID{}
	for _, id := range kept {
		children[p.steps[id].caller] = append(children[p.steps[id].caller], id)
	}
	nodes := []Node{}
	name := func(id pathID) string { return p.names[p.steps[id].function] }
	var visit func(pathID, int)
	visit = func(parent pathID, depth int) {
		slices.SortFunc(children[parent], func(a, b pathID) int { return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(name(a), name(b))) })
		for _, id := range children[parent] {
			v := values[id]
			nodes = append(nodes, Node{name(id), depth, v.self, v.total, v.base})
			visit(id, depth+1)
		}
	}
	visit(0, 0)
	return nodes
}

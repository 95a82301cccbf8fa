package analysis

import (
	"cmp"
	"slices"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

// A Box is a node of a flame graph, with its place on each side.
type Box struct {
	Name  string
	Sides [2]Extent
}

// An Extent is where a Box lies. Its callees begin at Left+Self.
type Extent struct{ Left, Total, Self int64 }

// A FlameSide is the data of one side of a flame graph. A nil Tree has none.
type FlameSide struct {
	Tree *store.CallTree
	At   CallSite
}

// NewLevels lays out a flame graph of one side, or of two that share their boxes. Each level
// is from left to right, callees by name, and the first is one box called "total". Past the
// maxNodes largest, the callees of a box are folded into one called "other". Negative values
// have no width, and are left out.
func NewLevels(maxNodes int, sides ...FlameSide) [][]Box {
	all := callpath.NewTable()
	var values [2][]pathValue
	for i, side := range sides {
		values[i] = side.values(all)
	}
	weights := make([]uint64, len(all.Steps))
	for i := range values {
		values[i] = append(values[i], make([]pathValue, len(weights)-len(values[i]))...)
		for id, v := range values[i] {
			weights[id] += uint64(v.total)
		}
	}
	callees := map[callpath.ID][]callpath.ID{}
	for id, kept := range largest(weights, maxNodes) {
		if caller := all.Steps[id].Caller; kept && id != 0 {
			callees[caller] = append(callees[caller], callpath.ID(id))
		}
	}

	name := func(id callpath.ID) string { return all.Names[all.Steps[id].Function] }
	var levels [][]Box
	add := func(depth int, b Box) {
		if depth == len(levels) {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], b)
	}
	var place func(id callpath.ID, title string, depth int, left [2]int64)
	place = func(id callpath.ID, title string, depth int, left [2]int64) {
		box, rest := Box{Name: title}, Box{Name: other}
		for i := range left {
			box.Sides[i] = Extent{left[i], values[i][id].total, values[i][id].self}
			left[i] += values[i][id].self
		}
		add(depth, box)
		slices.SortFunc(callees[id], func(a, b callpath.ID) int { return cmp.Compare(name(a), name(b)) })
		for _, callee := range callees[id] {
			place(callee, name(callee), depth+1, left)
			for i := range left {
				left[i] += values[i][callee].total
			}
		}
		for i, whole := range box.Sides {
			width := whole.Left + whole.Total - left[i]
			rest.Sides[i] = Extent{left[i], width, width}
		}
		if rest.Sides[0].Total > 0 || rest.Sides[1].Total > 0 {
			add(depth+1, rest)
		}
	}
	place(0, "total", 0, [2]int64{})
	return levels
}

// values adds the side's paths to all, and returns the values of each.
func (s FlameSide) values(all *callpath.Table) []pathValue {
	if s.Tree == nil {
		return nil
	}
	within := s.At.within(all)
	values := pathValues(all, s.Tree)
	values[0].self = s.Tree.Total - values[0].total // the empty stacks
	for id, v := range values {
		if v.self < 0 || !within(callpath.ID(id)) {
			v.self = 0
		}
		values[id] = pathValue{self: v.self, total: v.self}
	}
	addUp(all, values)
	return values
}

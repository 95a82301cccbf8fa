package analysis

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/profstore/profstore/store"
)

// A Top lists the functions of a profile, the costliest first.
type Top struct {
	Measure
	Total     int64      `json:"total"`               // empty stacks included
	Estimated int64      `json:"estimated,omitempty"` // the part of the total that was not sampled
	Functions []Function `json:"functions"`
}

// A Function has the values of the samples that end in it, and that pass through it.
type Function struct {
	Name  string `json:"name"`
	Self  int64  `json:"self"`
	Total int64  `json:"total"`
}

// A Grouping names the row of a Top that a place in the program belongs to.
type Grouping func(store.Site) string

// ByFunction is the usual Grouping.
func ByFunction(s store.Site) string { return s.Function }

// ByFile groups by source file.
func ByFile(s store.Site) string { return cmp.Or(s.File, "<no file>") }

// ByLine groups by source line, as in "main.f main.go:12".
func ByLine(s store.Site) string {
	if s.File == "" && s.Line == 0 {
		return s.Function
	}
	return s.Function + " " + s.File + ":" + strconv.FormatInt(s.Line, 10)
}

// NewTop ranks the functions of a tree by their self value.
func NewTop(tree *store.CallTree) *Top {
	if tree.Functions == nil {
		return NewTopBy(tree, ByFunction)
	}
	top := &Top{Measure: MeasureOf(tree.Kind, tree.Type), Total: tree.Total, Functions: make([]Function, len(tree.Functions))}
	for i, f := range tree.Functions {
		top.Functions[i] = Function(f)
	}
	top.sortBySelf()
	return top
}

// NewTopBy is NewTop for any Grouping. It has only the tree's calls, which summaries lack in part.
func NewTopBy(tree *store.CallTree, group Grouping) *Top {
	top := &Top{Measure: MeasureOf(tree.Kind, tree.Type), Total: tree.Total}
	names, rowOf := groupSites(tree.Sites, group)

	// A function's total is what is charged between entering and leaving it. Only its
	// outermost call counts, so a recursive one counts once.
	type row struct {
		self, total int64
		open        int32 // its calls on the path
		called      bool
	}
	rows := make([]row, len(names))
	var charged int64
	var path []int32
	for i := 0; i <= len(tree.Calls); i++ {
		var call store.Call // one past the end, which leaves every function
		if i < len(tree.Calls) {
			call = tree.Calls[i]
		}
		for _, f := range path[call.Depth:] {
			if rows[f].open--; rows[f].open == 0 {
				rows[f].total += charged
			}
		}
		if i == len(tree.Calls) {
			break
		}
		f := rowOf[call.Site]
		r := &rows[f]
		if r.open++; r.open == 1 {
			r.total -= charged
		}
		r.self, r.called = r.self+call.Self, true
		path, charged = append(path[:call.Depth], f), charged+call.Self
	}

	top.Functions = make([]Function, 0, len(rows))
	for f, r := range rows {
		if r.called {
			top.Functions = append(top.Functions, Function{Name: names[f], Self: r.self, Total: r.total})
		}
	}
	top.sortBySelf()
	return top
}

func (t *Top) sortBySelf() {
	slices.SortFunc(t.Functions, func(a, b Function) int {
		if order := cmp.Or(cmp.Compare(magnitude(b.Self), magnitude(a.Self)), cmp.Compare(magnitude(b.Total), magnitude(a.Total))); order != 0 {
			return order
		}
		return cmp.Compare(a.Name, b.Name)
	})
}

// groupSites returns the distinct names of the sites, and the position of each site's.
func groupSites(sites []store.Site, group Grouping) (names []string, positions []int32) {
	byName, positions := make(map[string]int32, len(sites)/4), make([]int32, len(sites))
	for i, site := range sites {
		name := group(site)
		position, known := byName[name]
		if !known {
			position, names = int32(len(names)), append(names, name)
			byName[name] = position
		}
		positions[i] = position
	}
	return names, positions
}

// SortByTotal ranks the functions by their total value.
func (t *Top) SortByTotal() {
	slices.SortStableFunc(t.Functions, func(a, b Function) int { return cmp.Compare(magnitude(b.Total), magnitude(a.Total)) })
}

// magnitude ranks a large fall beside a large rise.
func magnitude(v int64) uint64 { return uint64(max(v, -v)) }

// Package report computes the answers that every front end shows.
package report

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/profstore/profstore/store"
)

// A Top lists the functions of a profile, the costliest first.
type Top struct {
	Measure
	Total     int64      `json:"total"` // empty stacks included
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
func NewTop(tree *store.CallTree) *Top { return NewTopBy(tree, ByFunction) }

// NewTopBy is NewTop for any Grouping.
func NewTopBy(tree *store.CallTree, group Grouping) *Top {
	top := &Top{Measure: measureOf(tree.Kind, tree.Type), Total: tree.Total, Functions: make([]Function, 0, len(tree.Sites))}
	byName, bySite := make(map[string]int32, len(tree.Sites)/4), make([]int32, len(tree.Sites)) // positions, from 1
	depths := make([]int32, 0, len(tree.Sites))

	// A function's total is what is charged between entering and leaving it. Only its
	// outermost call counts, so a recursive one counts once.
	var charged int64
	var path []int32
	returnTo := func(depth int) {
		for ; len(path) > depth; path = path[:len(path)-1] {
			f := path[len(path)-1]
			if depths[f]--; depths[f] == 0 {
				top.Functions[f].Total += charged
			}
		}
	}
	for _, call := range tree.Calls {
		returnTo(int(call.Depth))
		if bySite[call.Site] == 0 {
			name := group(tree.Sites[call.Site])
			if byName[name] == 0 {
				top.Functions, depths = append(top.Functions, Function{Name: name}), append(depths, 0)
				byName[name] = int32(len(depths))
			}
			bySite[call.Site] = byName[name]
		}
		f := bySite[call.Site] - 1
		if depths[f]++; depths[f] == 1 {
			top.Functions[f].Total -= charged
		}
		path, charged = append(path, f), charged+call.Self
		top.Functions[f].Self += call.Self
	}
	returnTo(0)

	slices.SortFunc(top.Functions, func(a, b Function) int {
		if order := cmp.Or(cmp.Compare(magnitude(b.Self), magnitude(a.Self)), cmp.Compare(magnitude(b.Total), magnitude(a.Total))); order != 0 {
			return order
		}
		return cmp.Compare(a.Name, b.Name)
	})
	return top
}

// SortByTotal ranks the functions by their total value.
func (t *Top) SortByTotal() {
	slices.SortStableFunc(t.Functions, func(a, b Function) int { return cmp.Compare(magnitude(b.Total), magnitude(a.Total)) })
}

// magnitude ranks a large fall beside a large rise.
func magnitude(v int64) uint64 { return uint64(max(v, -v)) }

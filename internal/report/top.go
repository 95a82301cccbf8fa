// Package report computes the answers that every front end shows.
package report

import (
	"cmp"
	"slices"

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

// NewTop ranks the functions of a tree by their self value.
func NewTop(tree *store.CallTree) *Top {
	top := &Top{Kind: tree.Kind, Type: tree.Type.Name, Unit: tree.Type.Unit, Total: tree.Total, Functions: []Function{}}
	byName, bySite := map[string]int{}, make([]int, len(tree.Sites))
	for i, site := range tree.Sites {
		if _, known := byName[site.Function]; !known {
			byName[site.Function] = len(top.Functions)
			top.Functions = append(top.Functions, Function{Name: site.Function})
		}
		bySite[i] = byName[site.Function]
	}

	// A function's total is what is charged between entering and leaving it. Only its
	// outermost call counts, so a recursive one counts once.
	var charged int64
	var path []int
	depths := make([]int, len(top.Functions))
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
		f := bySite[call.Site]
		if depths[f]++; depths[f] == 1 {
			top.Functions[f].Total -= charged
		}
		path, charged = append(path, f), charged+call.Self
		top.Functions[f].Self += call.Self
	}
	returnTo(0)

	slices.SortFunc(top.Functions, func(a, b Function) int {
		return cmp.Or(cmp.Compare(magnitude(b.Self), magnitude(a.Self)), cmp.Compare(magnitude(b.Total), magnitude(a.Total)), cmp.Compare(a.Name, b.Name))
	})
	return top
}

// magnitude ranks a large fall beside a large rise.
func magnitude(v int64) uint64 { return uint64(max(v, -v)) }

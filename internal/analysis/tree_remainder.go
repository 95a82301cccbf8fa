package analysis

import (
	"slices"

	"github.com/profstore/profstore/store"
)

// restoreRoots makes the roots of a rerooted tree exact, though summaries have charged a part of them
// to the remainder. That part gets the remainder as its caller.
func restoreRoots(calls *store.CallTree, opts TreeOptions) *store.CallTree {
	kept := map[string]Function{}
	for _, f := range NewTopBy(calls, ByFunction).Functions {
		kept[f.Name] = f
	}
	restored := *calls
	restored.Sites, restored.Calls = slices.Clone(calls.Sites), slices.Clone(calls.Calls)
	add := func(depth int32, function string, self int64) {
		restored.Calls = append(restored.Calls, store.Call{Depth: depth, Site: int32(len(restored.Sites)), Self: self})
		restored.Sites = append(restored.Sites, store.Site{Function: function})
	}
	if opts.Function == "" { // the roots are where samples end, which is known of all
		for i, call := range calls.Calls {
			if calls.Sites[call.Site].Function == store.Remainder {
				restored.Calls[i].Self = 0
			}
		}
	}
	add(0, store.Remainder, 0)
	for _, exact := range calls.Functions {
		self, total := exact.Self-kept[exact.Name].Self, exact.Total-kept[exact.Name].Total
		switch {
		case opts.Function == "":
			add(1, exact.Name, self)
		case exact.Name != opts.Function || total == 0:
			add(1, exact.Name, 0) // so that it is offered for a name that is misspelt
		case magnitude(self) >= magnitude(total): // the rest is in its own recursive calls
			add(1, exact.Name, total)
		default:
			add(1, exact.Name, self)
			add(2, store.Remainder, total-self)
		}
	}
	return &restored
}

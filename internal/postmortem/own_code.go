package postmortem

import (
	"strings"

	"github.com/profstore/profstore/internal/owncode"
	"github.com/profstore/profstore/store"
)

// isAssemblyHelper knows the runtime's routines that belong to no package, such as cmpbody.
func isAssemblyHelper(site store.Site) bool {
	return strings.HasSuffix(site.File, ".s") && !strings.Contains(site.Function, ".")
}

// chargeCallers moves what the standard library or the recorder spent to the program's function that called it. That
// the time went to mallocgc, or the memory to bytes.Buffer, does not say which code to look at.
func chargeCallers(tree *store.CallTree) {
	standard := make([]bool, len(tree.Sites))
	for i, site := range tree.Sites {
		standard[i] = owncode.IsLibrary(site.Function, site.File) || isAssemblyHelper(site)
	}
	owners := []int{-1} // by depth plus one: the innermost call that is the program's, or -1
	for i := range tree.Calls {
		call := &tree.Calls[i]
		owner := owners[call.Depth]
		if !standard[call.Site] {
			owner = i
		} else if owner >= 0 {
			tree.Calls[owner].Self, call.Self = tree.Calls[owner].Self+call.Self, 0
		}
		owners = append(owners[:call.Depth+1], owner)
	}
}

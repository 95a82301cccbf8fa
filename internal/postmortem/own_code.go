package postmortem

import (
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

func isRuntime(function string) bool {
	return function == "panic" || strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, "internal/")
}

// isLibrary reports whether a function is not the program's own. The recorder's middleware only
// passes calls on to the standard library, and counts as a part of it.
func isLibrary(function string) bool {
	return isRuntime(function) || analysis.IsStandard(function) ||
		strings.Contains(function, "/store/recorder.(*responseWatcher)") || strings.Contains(function, "/store/recorder.(*middleware)")
}

// isAssemblyHelper knows the runtime's routines that belong to no package, such as cmpbody.
func isAssemblyHelper(site store.Site) bool {
	return strings.HasSuffix(site.File, ".s") && !strings.Contains(site.Function, ".")
}

// chargeCallers moves what the standard library spent to the program's function that called it. That
// the time went to mallocgc, or the memory to bytes.Buffer, does not say which code to look at.
func chargeCallers(tree *store.CallTree) {
	standard := make([]bool, len(tree.Sites))
	for i, site := range tree.Sites {
		standard[i] = isLibrary(site.Function) || isAssemblyHelper(site)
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

package postmortem

import (
	"slices"
	"strings"

	"github.com/profstore/profstore/store"
)

func isRuntime(function string) bool {
	return function == "panic" || strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, "internal/")
}

// isStandard goes by the top folders of Go's standard library, since a module's path need not have a
// dot. The recorder's middleware only passes calls on to that library, and counts as a part of it.
func isStandard(function string) bool {
	end := strings.IndexAny(function, "./")
	name, _, _ := strings.Cut(function, "[")
	inDomain := end > 0 && function[end] == '.' && strings.Contains(name, "/") // as in go.uber.org/zap
	return isRuntime(function) || strings.Contains(function, "/store/recorder.(*responseWatcher)") ||
		strings.Contains(function, "/store/recorder.(*middleware)") ||
		end > 0 && slices.Contains(standardFolders, function[:end]) && !inDomain && !strings.HasPrefix(function, "go.")
}

// isAssemblyHelper knows the runtime's routines that belong to no package, such as cmpbody.
func isAssemblyHelper(site store.Site) bool {
	return strings.HasSuffix(site.File, ".s") && !strings.Contains(site.Function, ".")
}

var standardFolders = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed encoding
	errors expvar flag fmt go hash html image index io iter log maps math mime net os path plugin reflect regexp runtime slices sort
	strconv strings sync syscall testing text time unicode unique vendor weak`)

// chargeCallers moves what the standard library spent to the program's function that called it. That
// the time went to mallocgc, or the memory to bytes.Buffer, names nobody.
func chargeCallers(tree *store.CallTree) {
	standard := make([]bool, len(tree.Sites))
	for i, site := range tree.Sites {
		standard[i] = isStandard(site.Function) || isAssemblyHelper(site)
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

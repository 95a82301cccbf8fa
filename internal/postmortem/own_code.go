package postmortem

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

func isRuntime(function string) bool {
	return function == "panic" || strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, "internal/")
}

// recorderPackages is the start of the name of every function that recording links into a program.
var recorderPackages = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^github\.com/profstore/profstore/(store|markers|mmapring|chunkmgr|index|internal)[./]`)
})

// isRecorder reports whether a function is this module's, and not the program's. A closure that was
// inlined is named after its caller, and only its file gives it away.
func isRecorder(function, file string) bool {
	if strings.HasSuffix(file, "_test.go") || strings.Contains(function, "/internal/demo") { // those are programs
		return false
	}
	return recorderPackages().MatchString(function) || strings.HasSuffix(path.Dir(file), "/store/recorder") && strings.Contains(file, "profstore")
}

// isLibrary reports whether a function is not the program's own.
func isLibrary(function, file string) bool {
	return isRuntime(function) || callpath.IsStandard(function) || isRecorder(function, file)
}

// isAssemblyHelper knows the runtime's routines that belong to no package, such as cmpbody.
func isAssemblyHelper(site store.Site) bool {
	return strings.HasSuffix(site.File, ".s") && !strings.Contains(site.Function, ".")
}

// chargeCallers moves what the standard library or the recorder spent to the program's function that called it. That
// the time went to mallocgc, or the memory to bytes.Buffer, does not say which code to look at.
func chargeCallers(tree *store.CallTree) {
	standard := make([]bool, len(tree.Sites))
	for i, site := range tree.Sites {
		standard[i] = isLibrary(site.Function, site.File) || isAssemblyHelper(site)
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

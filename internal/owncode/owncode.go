// Package owncode tells a program's own functions from those of its runtime, its libraries and the
// recorder, by their names and files.
package owncode

import (
	"path"
	"slices"
	"strings"
)

const module = "github.com/profstore/profstore/"

// IsRuntime reports whether a function is part of Go's runtime.
func IsRuntime(function string) bool {
	return function == "panic" || strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, "internal/")
}

// IsRecorder reports whether a function is one that recording links into a program. A closure that was
// inlined is named after its caller, and only its file gives it away.
func IsRecorder(function, file string) bool {
	if strings.HasSuffix(file, "_test.go") || strings.Contains(function, "/internal/demo") { // those are programs
		return false
	}
	if inside, ok := strings.CutPrefix(function, module); ok {
		switch inside[:max(strings.IndexAny(inside, "./"), 0)] {
		case "store", "markers", "mmapring", "chunkmgr", "index", "internal":
			return true
		}
	}
	// A clone's folder may have any name.
	return (strings.Contains(file, "profstore") || strings.Contains(function, ".RoutesOf.func")) && strings.HasSuffix(path.Dir(file), "/store/recorder")
}

// recorderUses begin the names of the functions that the recorder takes from other modules.
var recorderUses = []string{"github.com/klauspost/compress", "go.etcd.io/bbolt", "github.com/google/pprof/", "github.com/edsrzf/mmap-go", "golang.org/x/sys/"}

// IsUsedByRecorder reports whether a function is in a module that the recorder calls, as the program may too.
func IsUsedByRecorder(function string) bool {
	return slices.ContainsFunc(recorderUses, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

// IsLibrary reports whether a function belongs to the runtime, a standard library or the recorder.
func IsLibrary(function, file string) bool {
	return IsRuntime(function) || IsStandard(function) || IsRecorder(function, file)
}

// IsDependency reports whether a source file lies where Go or Cargo keeps other people's code.
func IsDependency(file string) bool {
	return strings.Contains(file, "@v") || strings.Contains(file, "/vendor/") || strings.Contains(file, "/.cargo/")
}

package owncode

import (
	"slices"
	"strings"
)

// goRoots has the top folders of Go's standard library. They are listed because the path of a
// program's own module need not have a dot.
var goRoots = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed encoding
	errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime
	slices sort strconv strings sync syscall testing text time unicode unique vendor weak`)

// nativeRoots are the namespaces of the standard libraries of C++ and Rust.
var nativeRoots = []string{"std", "__gnu_cxx", "__cxxabiv1", "core", "alloc"}

var javaRoots = []string{"java", "javax", "jdk", "sun"}

// IsStandard reports whether a function belongs to the standard library of Go, Java, C++ or Rust.
func IsStandard(function string) bool {
	if root, _, nested := strings.Cut(strings.TrimPrefix(function, "<"), "::"); nested && slices.Contains(nativeRoots, root) {
		return true
	}
	name, _, _ := strings.Cut(function, "[") // type arguments have import paths of their own
	end := strings.IndexAny(name, "./")
	if end < 0 {
		return false
	}
	root := name[:end]
	inDomain := name[end] == '.' && (root == "go" || strings.Contains(name, "/")) // as in go.etcd.io/bbolt
	return slices.Contains(javaRoots, root) || slices.Contains(goRoots, root) && !inDomain
}

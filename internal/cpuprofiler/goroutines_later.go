//go:build go1.27

package cpuprofiler

// EachLabelled visits nothing: see goroutines.go.
func EachLabelled(string, func(value string, pcs []uintptr)) {}

// Package mangled turns the symbols of C++ and Rust into the names that their programmers wrote.
package mangled

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// The demangler recurses, and a short name can stand for a huge one.
const (
	maxMangledBytes  = 1 << 12
	maxDemangledBits = 12
)

// Readable returns a C++ or Rust symbol as perf shows those that it can demangle: without
// parameters or a hash. Any other symbol stays as it is.
func Readable(symbol string) string {
	if len(symbol) > maxMangledBytes {
		return symbol
	}
	mangled, version, versioned := strings.Cut(symbol, "@") // such as @plt
	name, err := demangle.ToString(mangled, demangle.NoParams, demangle.MaxLength(maxDemangledBits))
	switch {
	case err != nil || name == "":
		return symbol
	case versioned:
		return name + "@" + version
	}
	return name
}

package perf

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// The demangler recurses, and a short name can stand for a huge one.
const (
	maxMangledBytes  = 1 << 12
	maxDemangledBits = 12
)

// readable returns a C++ or Rust symbol as perf shows those that it can demangle: without
// parameters or a hash. Any other symbol stays as it is.
func readable(symbol string) string {
	if len(symbol) > maxMangledBytes {
		return symbol
	}
	mangled, version, versioned := strings.Cut(symbol, "@") // such as @plt
	name, err := demangle.ToString(remangleRust(mangled), demangle.NoParams, demangle.MaxLength(maxDemangledBits))
	switch {
	case err != nil || name == "":
		return symbol
	case versioned:
		return name + "@" + version
	}
	return name
}

// remangleRust undoes the work of a perf that took an old-style Rust symbol for C++, and left
// it as "drop$LT$T$GT$::h0123456789abcdef".
func remangleRust(symbol string) string {
	const hashDigits = 16
	i := len(symbol) - len("::h") - hashDigits
	if i <= 0 || !strings.HasPrefix(symbol[i:], "::h") || !isAddress([]byte(symbol[len(symbol)-hashDigits:])) {
		return symbol
	}
	mangled := []byte("_ZN")
	for part := range strings.SplitSeq(symbol, "::") {
		mangled = append(strconv.AppendInt(mangled, int64(len(part)), 10), part...)
	}
	return string(mangled) + "E"
}

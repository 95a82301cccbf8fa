package perf

import (
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/native/mangled"
)

// readable is [mangled.Readable] for a symbol that has been through perf.
func readable(symbol string) string {
	name, version, versioned := strings.Cut(symbol, "@")
	if name = remangleRust(name); versioned {
		name += "@" + version
	}
	if demangled := mangled.Readable(name); demangled != name {
		return demangled
	}
	return symbol
}

// remangleRust undoes the work of a perf that took an old-style Rust symbol for C++, and left
// it as "drop$LT$T$GT$::h0123456789abcdef".
func remangleRust(symbol string) string {
	const hashDigits = 16
	i := len(symbol) - len("::h") - hashDigits
	if i <= 0 || !strings.HasPrefix(symbol[i:], "::h") || !isAddress([]byte(symbol[len(symbol)-hashDigits:])) {
		return symbol
	}
	name := []byte("_ZN")
	for part := range strings.SplitSeq(symbol, "::") {
		name = append(strconv.AppendInt(name, int64(len(part)), 10), part...)
	}
	return string(name) + "E"
}

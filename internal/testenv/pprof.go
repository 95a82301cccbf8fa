package testenv

import (
	"os"
	"testing"
)

// GoWithPprof returns the path of the go command, for a test that runs "go tool pprof". Go builds
// that tool on its first use, which costs more than the tests of most packages, so only CI does.
func GoWithPprof(tb testing.TB) string {
	tb.Helper()
	if os.Getenv(strictVariable) == "" {
		tb.Skipf("needs go tool pprof to be built; set %s", strictVariable)
	}
	return Program(tb, "go")
}

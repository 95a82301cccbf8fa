package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// Sampling ends a test unless an ordinary user may sample programs here, and unwind their stacks.
func Sampling(tb testing.TB) {
	tb.Helper()
	text, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	if level, err := strconv.Atoi(strings.TrimSpace(string(text))); err != nil || level > 2 || runtime.GOARCH != "amd64" {
		Missing(tb, "Linux on amd64, with kernel.perf_event_paranoid at 2 or less")
	}
}

// NativeSource returns the path of one of the programs that tests record from outside.
func NativeSource(name string) string {
	return filepath.Join(Root(), "internal", "testenv", "testdata", name)
}

// Compile builds a NativeSource in C, C++ or Go into dir, and returns the program's path. C and
// C++ are optimized, and have no frame pointers unless a flag says so.
func Compile(tb testing.TB, dir, source string, flags ...string) string {
	tb.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		Missing(tb, "Linux on amd64")
	}
	name, language, _ := strings.Cut(source, ".")
	optimized := []string{"-O2", "-fomit-frame-pointer", "-pthread"}
	command := map[string][]string{"c": append([]string{"gcc"}, optimized...), "cc": append([]string{"g++"}, optimized...), "go": {"go", "build"}}[language]
	program := filepath.Join(dir, name)
	args := append(append(command[1:], flags...), "-o", program, NativeSource(source))
	if out, err := exec.CommandContext(tb.Context(), Program(tb, command[0]), args...).CombinedOutput(); err != nil {
		tb.Fatalf("%s: %v\n%s", source, err, out)
	}
	return program
}

package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	xterm "golang.org/x/term"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
)

// printJSON prints one value, indented.
func printJSON[T any](v T) error {
	e := report.JSONEncoder(os.Stdout)
	e.SetIndent("", "  ")
	return e.Encode(v)
}

// say prints a line of a result. It may quote files and stored text.
func say(format string, args ...any) {
	fmt.Println(term.CleanLines(fmt.Sprintf(format, args...)))
}

func isTerminal(f *os.File) bool { return xterm.IsTerminal(int(f.Fd())) }

func formatLabels(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, " ")
}

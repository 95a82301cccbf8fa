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

// explain prints a sentence of a result, wrapped to the terminal.
func explain(format string, args ...any) {
	fmt.Println(term.Wrap(term.Clean(fmt.Sprintf(format, args...)), terminalWidth()))
}

// note writes a line to standard error, wrapped to the terminal. It may quote files and stored text.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, term.Wrap(term.CleanLines(fmt.Sprintf(format, args...)), widthOf(os.Stderr)))
}

func isTerminal(f *os.File) bool { return xterm.IsTerminal(int(f.Fd())) }

// widthOf returns the columns of a terminal, or 0 if f is none.
func widthOf(f *os.File) int {
	width, _, _ := xterm.GetSize(int(f.Fd()))
	return max(width, 0)
}

func terminalWidth() int { return widthOf(os.Stdout) }

func formatLabels(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, " ")
}

package main

import (
	"fmt"
	"os"

	xterm "golang.org/x/term"

	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
)

// printJSON prints one value, indented.
func printJSON[T any](v T) error {
	e := render.JSONEncoder(os.Stdout)
	e.SetIndent("", "  ")
	return e.Encode(v)
}

// say prints a line of a result. It may quote files and stored text.
func say(format string, args ...any) { screen().Say(format, args...) }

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

func screenOf(f *os.File) render.Screen { return render.Screen{Writer: f, Columns: widthOf(f)} }

// screen is standard output.
func screen() render.Screen { return screenOf(os.Stdout) }

package main

import (
	"errors"
	"fmt"
	"os"

	xterm "golang.org/x/term"

	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// answerEmpty ends a command whose report could not be made. If that is because nothing
// was selected, it is no failure, and a script gets the empty answer.
func answerEmpty[T any](a *app, q *query, err error, empty T) error {
	if !errors.Is(err, store.ErrNoData) {
		return err
	}
	_ = tolerate(err) // warns of any damage
	if q.explainEmpty(); a.json {
		return printJSON(empty)
	}
	return nil
}

// explainNoSamples is for profiles that were selected, and have nothing in them.
func (q *query) explainNoSamples() {
	if q.src.Filter.KeepsAll() {
		q.explainEmpty()
	} else {
		note("No selected sample passes --focus and --ignore.")
	}
}

// firstOf returns so many items, or all for 0.
func firstOf[T any](items []T, limit uint) []T {
	if limit > 0 && limit < uint(len(items)) {
		return items[:limit]
	}
	return items
}

// terminalWidth returns the columns of standard output, or 0 if it is no terminal.
func terminalWidth() int {
	width, _, _ := xterm.GetSize(int(os.Stdout.Fd()))
	return max(width, 0)
}

// explain prints a sentence of a result, wrapped to the terminal.
func explain(format string, args ...any) {
	fmt.Println(term.Wrap(term.Clean(fmt.Sprintf(format, args...)), terminalWidth()))
}

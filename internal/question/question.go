// Package question has the parameters of each question, which are the flags of its command and the
// query of its URL alike, and passes them to package analysis.
package question

import (
	"cmp"
	"context"

	"github.com/profstore/profstore/internal/selection"
)

// A Question is what a command and its URL have in common.
type Question[T any] interface {
	// Params sets the defaults, and returns the ways to change them.
	Params() []selection.Param
	// Answer returns what JSON shows. With store.ErrNoData, that is the empty answer.
	Answer(context.Context, Source) (T, error)
}

// first returns so many items, or all for 0.
func first[T any](items []T, limit int) []T {
	return items[:min(cmp.Or(limit, len(items)), len(items))]
}

func limitParam(limit *int, usage string) selection.Param {
	return selection.Param{Name: "limit", Short: "n", Value: selection.Count(limit, 0), Usage: usage}
}

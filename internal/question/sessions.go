package question

import (
	"context"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
)

// A Sessions asks for the selected sessions.
type Sessions struct{ Summaries bool }

// Params implements Question.
func (q *Sessions) Params() []selection.Param {
	return []selection.Param{
		{Name: "summaries", Value: selection.Switch(&q.Summaries), Usage: "also list the sessions of which only a summary is left, and count evicted records"},
	}
}

// Answer implements Question. It lists the oldest first.
func (q *Sessions) Answer(ctx context.Context, src Source) ([]analysis.Session, error) {
	if q.Summaries {
		src.Source = src.ForTotals()
	}
	return analysis.Sessions(ctx, src.Source)
}

package page

import (
	"context"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
)

// A Functions asks for the costliest functions among those that a search finds.
type Functions struct {
	top    question.Top
	search search
}

// A FunctionsAnswer is a table of functions.
type FunctionsAnswer struct {
	Summary string     `json:"summary"`
	Rows    []Function `json:"rows"`
	Note    string     `json:"note,omitempty"`
}

// A Function is a row of a FunctionsAnswer.
type Function struct {
	Name       string `json:"name"`
	Self       Amount `json:"self"`
	Total      Amount `json:"total"`
	SelfShare  Share  `json:"self_share"`
	TotalShare Share  `json:"total_share"`
}

// Params implements question.Question.
func (q *Functions) Params() []selection.Param { return append(q.top.Params(), q.search.param()) }

// Answer implements question.Question.
func (q *Functions) Answer(ctx context.Context, src question.Source) (*FunctionsAnswer, error) {
	q.top.Limit = 0
	top, err := q.top.Answer(ctx, withSteadyKind(ctx, src))
	if top.Top == nil || len(top.Functions) == 0 && top.Total == 0 {
		return nil, err
	}
	if matches := q.search.matcher(); q.search != "" {
		top.Functions = slices.DeleteFunc(top.Functions, func(f analysis.Function) bool { return !matches(f.Name) })
	}
	shown, note := some(top.Functions, "functions")
	a := &FunctionsAnswer{Summary: render.Total(top.Measure, top.Total) + ", " + term.Count(len(top.Functions), "function"), Rows: []Function{}, Note: note}
	for _, f := range shown {
		a.Rows = append(a.Rows, Function{f.Name, amountOf(top.Measure, f.Self), amountOf(top.Measure, f.Total), shareOf(f.Self, top.Total), shareOf(f.Total, top.Total)})
	}
	return a, err
}

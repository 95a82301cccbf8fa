package page

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
)

// A Changes asks what got slower or faster.
type Changes struct{ changes question.Changes }

// A ChangesAnswer is a table of changes.
type ChangesAnswer struct {
	Verdict string   `json:"verdict"` // empty if there was too little to search
	Rows    []Change `json:"rows"`
}

// A Change is a row of a ChangesAnswer.
type Change struct {
	Function string `json:"function"`
	Name     string `json:"name"`
	Before   Share  `json:"before"`
	After    Share  `json:"after"`
	Occasion string `json:"occasion"`
	P        string `json:"p"`

	At time.Time `json:"at"`
	// Previous and Next are the neighbouring changes, if there are any. A diff that went past
	// them would mix what they did with what this one did.
	Previous time.Time `json:"previous,omitzero"`
	Next     time.Time `json:"next,omitzero"`
}

// Params implements question.Question.
func (q *Changes) Params() []selection.Param { return q.changes.Params() }

// Answer implements question.Question.
func (q *Changes) Answer(ctx context.Context, src question.Source) (*ChangesAnswer, error) {
	found, err := q.changes.Answer(ctx, withSteadyKind(ctx, src))
	if found == nil || found.Changes == nil {
		return nil, err
	}
	a := &ChangesAnswer{Rows: []Change{}}
	if found.Searched.Moments > 0 {
		a.Verdict = render.ChangesVerdict(found.Changes, found.Searched, Time)
	}
	share := func(v float64) Share { return Share{fmt.Sprintf("%.1f%%", 100*v), float32(v)} }
	for _, c := range found.Shown[:min(len(found.Shown), mostRows)] {
		row := Change{
			Function: c.Function, Name: c.Name, Before: share(c.Before), After: share(c.After), At: c.At,
			Occasion: render.Occasion(&c), P: strings.TrimPrefix(render.FormatP(c.P), "= "),
		}
		row.Previous, row.Next = neighbours(found.Changes, &c)
		a.Rows = append(a.Rows, row)
	}
	return a, err
}

// neighbours returns the times of the changes before and after c, in the same service.
func neighbours(all *analysis.Changes, c *analysis.Change) (previous, next time.Time) {
	e := all.Examined[slices.IndexFunc(all.Examined, func(e analysis.Examined) bool { return e.Name == c.Name })]
	doubt := 2 * e.Last.Sub(e.First) / time.Duration(e.Moments) // one event may be dated this far apart for two functions
	for _, other := range all.Found {
		atStarts := (c.Began || c.Restart) && (other.Began || other.Restart)
		switch apart := other.Function == c.Function || atStarts || other.At.Sub(c.At).Abs() > doubt; {
		case other.Name != c.Name || !apart:
		case other.At.Before(c.At):
			previous = latest(previous, other.At)
		case other.At.After(c.At) && (next.IsZero() || other.At.Before(next)):
			next = other.At
		}
	}
	return previous, next
}

package report

import (
	"bytes"
	"context"
	"fmt"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
)

// A ChangesQuestion asks what got slower or faster.
type ChangesQuestion struct {
	Limit     int
	MinChange selection.Percentage
}

// A ChangesAnswer is, in JSON, the list of what is Shown.
type ChangesAnswer struct {
	*Changes
	Shown    []Change
	Searched Examined // the sum of the names that had enough data
}

// MarshalJSON writes the list.
func (a *ChangesAnswer) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	err := JSONEncoder(&out).Encode(a.Shown)
	return out.Bytes(), err
}

// Params implements Question.
func (q *ChangesQuestion) Params() []selection.Param {
	q.MinChange = DefaultMinChange
	return []selection.Param{
		limitParam(&q.Limit, "show this many changes (default all)"),
		{Name: "min-change", Value: &q.MinChange, Usage: "leave out the steps below this `percent` of the total"},
	}
}

// Answer implements Question. It warns of the names that had too little data.
func (q *ChangesQuestion) Answer(ctx context.Context, src Source) (*ChangesAnswer, error) {
	c, err := NewChanges(ctx, src, float64(q.MinChange))
	if c == nil {
		return &ChangesAnswer{Shown: []Change{}}, err
	}
	var searched Examined
	var short, sparse []string
	for _, e := range c.Examined {
		switch {
		case e.Moments < MinMoments:
			short = append(short, fmt.Sprintf("%s has %d", term.Clean(e.Name), e.Moments))
		case e.Functions == 0:
			sparse = append(sparse, term.Clean(e.Name))
		default:
			if searched.Moments == 0 || e.First.Before(searched.First) {
				searched.First = e.First
			}
			if e.Last.After(searched.Last) {
				searched.Last = e.Last
			}
			searched.Moments, searched.Functions = searched.Moments+e.Moments, searched.Functions+e.Functions
		}
	}
	if len(short) > 0 {
		src.Warnf("Too few profiles to search: it takes %d at different times, and %s.\nTo compare two runs, use `profstore diff`.", MinMoments, term.Some(short, 3))
	}
	if len(sparse) > 0 {
		src.Warnf("Too few samples to search in %s.", term.Some(sparse, 3))
	}
	return &ChangesAnswer{c, first(c.Found, q.Limit), searched}, err
}

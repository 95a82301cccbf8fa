package question

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// A Changes asks what got slower or faster.
type Changes struct {
	Limit     int
	MinChange selection.Percentage
}

// A ChangesAnswer is, in JSON, the list of what is Shown.
type ChangesAnswer struct {
	*analysis.Changes
	Shown    []analysis.Change
	Searched analysis.Examined // the sum of the names that had enough data
}

// MarshalJSON writes the list.
func (a *ChangesAnswer) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false) // the outer encoder decides
	err := e.Encode(a.Shown)
	return out.Bytes(), err
}

// Params implements Question.
func (q *Changes) Params() []selection.Param {
	q.MinChange = analysis.DefaultMinChange
	return []selection.Param{
		limitParam(&q.Limit, "show this many changes (default all)"),
		{Name: "min-change", Value: &q.MinChange, Usage: "leave out the steps below this `percent` of the total"},
	}
}

// Answer implements Question. It warns of the names that had too little data.
func (q *Changes) Answer(ctx context.Context, src Source) (*ChangesAnswer, error) {
	src.Source = src.ForTotals()
	basis, err := WarnOfBasis(ctx, src.Source, store.OfProfiles)
	if err != nil {
		return nil, err
	}
	c, err := analysis.NewChanges(ctx, src.Source, basis, float64(q.MinChange))
	if c == nil {
		return &ChangesAnswer{Shown: []analysis.Change{}}, err
	}
	var searched analysis.Examined
	var short, sparse, skipped []string
	for _, e := range c.Examined {
		if e.Skipped {
			skipped = append(skipped, term.Clean(e.Name))
		}
		switch {
		case e.Moments < analysis.MinMoments:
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
			if e.BlindUntil.After(searched.BlindUntil) {
				searched.BlindUntil = e.BlindUntil
			}
			searched.Moments, searched.Functions = searched.Moments+e.Moments, searched.Functions+e.Functions
		}
	}
	if len(skipped) > 0 {
		src.Warnf("missing data would pass for a change, so the search leaves out that time for all sessions of %s", term.Some(skipped, 3))
	}
	if len(short) > 0 {
		src.Warnf("Too few profiles to search: it takes %d at different times, and %s.\nTo compare two runs, use `profstore diff`.", analysis.MinMoments, term.Some(short, 3))
	}
	if len(sparse) > 0 {
		src.Warnf("Too few samples to search in %s.", term.Some(sparse, 3))
	}
	return &ChangesAnswer{c, first(c.Found, q.Limit), searched}, err
}

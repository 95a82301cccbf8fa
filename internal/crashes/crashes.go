// Package crashes groups the crashes of a store by their cause.
package crashes

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Question asks for the Groups of the selected crashes, largest first.
type Question struct {
	Limit int
}

// Params sets the defaults, and returns the ways to change them.
func (q *Question) Params() []selection.Param {
	return []selection.Param{{Name: "limit", Short: "n", Value: selection.Count(&q.Limit, 0), Usage: "show only so many causes, or all for 0"}}
}

// A Group is the crashes that have one signature. Its Title and Function are those of the latest.
type Group struct {
	Signature string      `json:"signature"`
	Cause     store.Cause `json:"cause"`
	Title     string      `json:"title"`
	Function  string      `json:"function"`
	Count     int         `json:"count"`
	First     time.Time   `json:"first"`
	Last      time.Time   `json:"last"`

	Sessions []store.SessionID `json:"sessions"` // those that have a postmortem, in the order of their ends
	Names    []string          `json:"names"`
	Versions []string          `json:"versions"`
	// New says that only the latest version has crashed so, and an earlier one has run.
	New   bool  `json:"new"`
	Trend Trend `json:"trend"`
}

// A Trend counts crashes in equal steps of time. The groups of one answer have the same steps.
type Trend struct {
	Start  time.Time     `json:"start"`
	Step   time.Duration `json:"step_ns"`
	Counts []int64       `json:"counts"`
}

const trendSteps = 20

// add spreads merged crashes evenly over their time.
func (t *Trend) add(e *store.SessionEnding) {
	step := func(at time.Time) int { return min(max(int(at.Sub(t.Start)/t.Step), 0), len(t.Counts)-1) }
	from, steps := step(e.First), step(e.Last)-step(e.First)+1
	for i := range steps {
		t.Counts[from+i] += int64(e.Count*(i+1)/steps - e.Count*i/steps)
	}
}

// List returns the crashes that ended in q's window, in that order. Merged ones that an edge of the
// window cuts count if their middle is in it.
func List(ctx context.Context, view *store.View, q store.Query) ([]store.SessionEnding, error) {
	all, err := analysis.Collect(view.Endings(ctx, q))
	all = slices.DeleteFunc(all, func(e store.SessionEnding) bool {
		middle := e.First.Add(e.Last.Sub(e.First) / 2)
		return !e.IsCrash() || middle.Before(q.Since) || !q.Until.IsZero() && !middle.Before(q.Until)
	})
	slices.SortStableFunc(all, func(a, b store.SessionEnding) int { return a.Last.Compare(b.Last) })
	return all, err
}

// Answer returns an empty list if nothing has crashed.
func (q *Question) Answer(ctx context.Context, src question.Source) ([]*Group, error) {
	var read analysis.Outcome
	crashes, err := List(ctx, src.View, src.Query)
	if read.Note(err); len(crashes) == 0 {
		warnOfGaps(ctx, src.Source, nil, &read)
		return []*Group{}, read.Err()
	}
	h := readHistory(ctx, src.Source, crashes, &read)
	groups := group(crashes, cmp.Or(src.Query.Since, earliest(crashes)), cmp.Or(src.Query.Until, h.lastSeen))
	for _, g := range groups {
		g.New = h.isNew(g.Signature)
	}
	warnOfGaps(ctx, src.Source, crashes, &read)
	return groups[:min(cmp.Or(q.Limit, len(groups)), len(groups))], read.Err()
}

func earliest(crashes []store.SessionEnding) time.Time {
	return slices.MinFunc(crashes, func(a, b store.SessionEnding) int { return a.First.Compare(b.First) }).First
}

func group(crashes []store.SessionEnding, since, until time.Time) (groups []*Group) {
	bySignature := map[string]*Group{}
	for i, e := range crashes {
		g := bySignature[e.Signature]
		if g == nil {
			g = &Group{Signature: e.Signature, Cause: e.Cause, First: e.First, Sessions: []store.SessionID{}, Versions: []string{}}
			g.Trend = Trend{since.UTC(), max(until.Sub(since)/trendSteps, 0) + 1, make([]int64, trendSteps)}
			bySignature[e.Signature], groups = g, append(groups, g)
		}
		g.Title, g.Function, g.Count, g.Last = e.Title, e.Function, g.Count+e.Count, e.Last
		if e.First.Before(g.First) {
			g.First = e.First
		}
		if !e.Merged {
			g.Sessions = append(g.Sessions, e.Session)
		}
		g.Names, g.Versions = insert(g.Names, e.Name), insert(g.Versions, e.Labels[versionLabel])
		g.Trend.add(&crashes[i])
	}
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Or(cmp.Compare(b.Count, a.Count), b.Last.Compare(a.Last)) })
	return groups
}

// insert adds a text to a sorted set, unless it is empty.
func insert(set []string, text string) []string {
	if i, found := slices.BinarySearch(set, text); !found && text != "" {
		return slices.Insert(set, i, text)
	}
	return set
}

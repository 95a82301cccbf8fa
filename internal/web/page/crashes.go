package page

import (
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/crashes"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// What is listed at most.
const (
	mostCauses      = 200
	mostPostmortems = 50 // of one cause
	mostVersions    = 6
)

// A CrashesAnswer has the causes of the selected crashes, the most frequent first.
type CrashesAnswer struct {
	Summary string  `json:"summary"`
	Causes  []Cause `json:"causes"`
	// Since and Step are those of each trend.
	Since time.Time `json:"since"`
	Step  string    `json:"step"`
}

// A Cause is a group of crashes.
type Cause struct {
	Signature string    `json:"signature"`
	Title     string    `json:"title"`
	Function  string    `json:"function"`
	Count     string    `json:"count"`
	IsNew     bool      `json:"is_new"`
	Names     string    `json:"names"`
	Versions  string    `json:"versions"`
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
	Trend     []int64   `json:"trend"`

	// Postmortems has the latest sessions, latest first, and then the first. Bundle is the latest that
	// can be exported, if any can.
	Postmortems []store.SessionID `json:"postmortems"`
	Bundle      store.SessionID   `json:"bundle,omitempty"`
}

// Crashes groups the selected ones.
func Crashes(ctx context.Context, src question.Source) (*CrashesAnswer, error) {
	var read analysis.Outcome
	groups, err := new(crashes.Question).Answer(ctx, src)
	if read.Note(err); len(groups) == 0 {
		return nil, err
	}
	a, total := &CrashesAnswer{Since: groups[0].Trend.Start, Step: term.Duration(groups[0].Trend.Step)}, 0
	src.Query.Since, src.Query.Until = time.Time{}, time.Time{}
	sessions := sessionsOf(ctx, src, &read)
	for _, g := range groups {
		if total += g.Count; len(a.Causes) < mostCauses {
			a.Causes = append(a.Causes, newCause(g, sessions))
		}
	}
	if a.Summary = crashes.Times(total) + " of " + term.Count(len(groups), "cause"); len(groups) > mostCauses {
		a.Summary += ", of which these are the " + term.Number(mostCauses) + " most frequent"
	}
	return a, read.Err()
}

func newCause(g *crashes.Group, sessions map[store.SessionID]*store.SessionInfo) Cause {
	c := Cause{
		Signature: g.Signature, Title: g.Title, Function: g.Function, Count: crashes.Times(g.Count), IsNew: g.New, First: g.First, Last: g.Last,
		Names: term.Some(g.Names, mostVersions), Versions: term.Some(g.Versions, mostVersions), Trend: g.Trend.Counts, Postmortems: slices.Clone(g.Sessions),
	}
	slices.Reverse(c.Postmortems)
	if i := slices.IndexFunc(c.Postmortems, func(id store.SessionID) bool { return sessions[id] != nil && sessions[id].Gone == nil }); i >= 0 {
		c.Bundle = c.Postmortems[i]
	}
	if len(c.Postmortems) > mostPostmortems {
		c.Postmortems = append(c.Postmortems[:mostPostmortems-1], g.Sessions[0])
	}
	return c
}

// endingsOf returns how the selected sessions ended, where that was not by closing.
func endingsOf(ctx context.Context, src question.Source, read *analysis.Outcome) map[store.SessionID]store.SessionEnding {
	q, all := src.Query, map[store.SessionID]store.SessionEnding{}
	q.Kind, q.Type, q.Thread = "", "", ""
	analysis.Each(read, src.View.Endings(ctx, q), analysis.Always(func(e store.SessionEnding) { all[e.Session] = e }))
	return all
}

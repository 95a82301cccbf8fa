package main

import (
	"errors"
	"os"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/render"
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
	if q.Filter.KeepsAll() {
		q.explainEmpty()
	} else {
		note("No selected sample passes --focus and --ignore.")
	}
}

// explainEmpty says what the store does hold.
func (q *query) explainEmpty() {
	all, _ := analysis.Collect(q.View.Sessions(q.ctx, store.Query{Summaries: store.Summaries{Use: store.WhereEvicted}}))
	if len(all) == 0 {
		note("The store at %s holds no sessions. Add one with `profstore import FILE`.", q.Store.Dir())
		return
	}
	note("Nothing matches. The store at %s holds:", q.Store.Dir())
	contents := analysis.NewContents(all)
	_ = screenOf(os.Stderr).Contents(contents)
	q.suggestThreads()
	q.suggestSampleLabels(contents.SampleLabels)
	for _, id := range q.Query.Sessions {
		if gone, _ := q.View.Departure(q.ctx, id); gone != nil {
			continue // which has been said
		}
		if i := slices.IndexFunc(all, func(s store.SessionInfo) bool { return s.ID == id }); i >= 0 {
			note("Session %v holds %s.", id, render.Holdings(analysis.NewSession(all[i])))
		} else if id != store.LastSession {
			note("There is no session %v.", id)
		}
	}
}

func (q *query) selectsSessionsOfAnyStatus() bool {
	all := q.Query
	all.Status, all.Summaries = 0, store.Summaries{Use: store.WhereEvicted}
	sessions, _ := analysis.Collect(q.View.Sessions(q.ctx, all))
	return len(sessions) > 0
}

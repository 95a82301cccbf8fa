package page

import (
	"context"
	"fmt"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/store"
)

// An AbsentError says that something which a link names is not there.
type AbsentError struct {
	Text   string
	IsGone bool // it was there once
}

func (e *AbsentError) Error() string { return e.Text }

// Absent describes those of some sessions that have no records. An answer with nothing in it must not
// pass for one about them.
func Absent(ctx context.Context, view *store.View, ids []store.SessionID) (all []*AbsentError, err error) {
	var read analysis.Outcome
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if id == store.LastSession {
			continue
		}
		held, _ := analysis.Collect(view.Sessions(ctx, store.Query{Sessions: []store.SessionID{id}})) // the answer tells of any error
		if len(held) > 0 {
			continue
		}
		gone, err := view.Departure(ctx, id)
		if read.Note(err); gone != nil {
			all = append(all, &AbsentError{fmt.Sprintf("Session %v is no longer in the store: %s.", id, question.DescribeDeparture(id, gone)), true})
		} else {
			all = append(all, &AbsentError{Text: fmt.Sprintf("This store has no session %v.", id)})
		}
	}
	return all, read.Failure
}

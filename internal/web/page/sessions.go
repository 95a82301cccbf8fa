package page

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// A Session is a row of the list.
type Session struct {
	ID      store.SessionID   `json:"id"`
	Name    string            `json:"name"`
	Labels  map[string]string `json:"labels,omitempty"`
	Status  store.Status      `json:"status"`
	Start   time.Time         `json:"start"`
	Length  string            `json:"length"`
	IsCrash bool              `json:"is_crash,omitempty"`
	Ending  string            `json:"ending,omitempty"`
	Notes   []Note            `json:"notes,omitempty"`
}

// A Note is a few words, and what they mean.
type Note struct {
	Text    string `json:"text"`
	Meaning string `json:"meaning"`
}

// Sessions lists the selected sessions, the one that began last first.
func Sessions(ctx context.Context, src question.Source) ([]Session, error) {
	var read analysis.Outcome
	rows, endings := []Session{}, endingsOf(ctx, src, &read)
	for _, s := range sessionsOf(ctx, src, &read) {
		row := Session{ID: s.ID, Name: s.Name, Labels: s.Labels, Status: s.Status, Start: s.Start, Length: term.Duration(s.End.Sub(s.Start))}
		if e, has := endings[s.ID]; has {
			row.IsCrash, row.Ending = e.IsCrash(), e.Title
		}
		if s.Pinned {
			row.Notes = append(row.Notes, Note{"pinned", "It is never evicted."})
		}
		switch {
		case s.Merged > 1:
			row.Notes = append(row.Notes, Note{"summary of " + term.Count(s.Merged, "session"), "They are no longer in the store, and their summaries were merged."})
		case s.Gone != nil:
			row.Notes = append(row.Notes, Note{"summary only", "It is no longer in the store, but its totals are."})
		case s.Truncated:
			row.Notes = append(row.Notes, Note{"start evicted", "Its first records were evicted, to keep the store within its limits."})
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b Session) int { return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(b.ID, a.ID)) })
	return rows, read.Err()
}

// Contents is what the page offers to choose from.
type Contents struct {
	Store    string   `json:"store"`
	Size     string   `json:"size"`
	Sessions int      `json:"sessions"` // in the whole store, as are the Names
	Names    []string `json:"names"`

	Types        []analysis.KindType `json:"types"`
	Labels       map[string][]string `json:"labels"`
	SampleLabels []string            `json:"sample_labels"`
}

// mostLabelValues bounds the suggestions for one key.
const mostLabelValues = 50

// NewContents describes the store, and the selected sessions in it.
func NewContents(ctx context.Context, src question.Source) (*Contents, error) {
	var read analysis.Outcome
	stats, err := src.View.Stats(ctx)
	read.Note(err)
	contentsOf := func(q store.Query) analysis.Contents {
		q.Summaries.Use = store.WhereFaster
		sessions, err := analysis.Collect(src.View.Sessions(ctx, q))
		read.Note(err)
		return analysis.NewContents(sessions)
	}
	whole, selected := contentsOf(store.Query{}), contentsOf(src.Query)
	for key, values := range selected.Labels {
		selected.Labels[key] = values[:min(len(values), mostLabelValues)]
	}
	return &Contents{
		Store: src.View.Dir(), Size: term.Bytes(stats.Bytes) + " of " + term.Bytes(stats.MaxBytes), Sessions: whole.Sessions, Names: whole.Names,
		Types: selected.Types, Labels: selected.Labels, SampleLabels: selected.SampleLabels,
	}, read.Err()
}

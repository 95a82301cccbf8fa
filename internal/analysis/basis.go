package analysis

import (
	"context"
	"time"

	"github.com/profstore/profstore/store"
)

// ForTotals returns s for a question about totals and functions, which summaries answer exactly.
func (s Source) ForTotals() Source { return s.Using(store.Summaries{Use: store.WhereFaster}) }

// ForPaths returns s for a question about call paths, of which summaries have only the largest.
func (s Source) ForPaths() Source {
	return s.Using(store.Summaries{Use: store.WhereEvicted, Paths: true})
}

// Using returns s with a use of summaries. A filter needs whole stacks, and so gets none.
func (s Source) Using(use store.Summaries) Source {
	if s.Query.Summaries = use; !s.Filter.KeepsAll() {
		s.Query.Summaries = store.Summaries{}
	}
	return s
}

// UsesSummaries reports whether an answer may come from summaries.
func (s Source) UsesSummaries() bool { return s.Query.Summaries.Use != store.NoSummaries }

// A Basis is store.Basis as JSON shows it. It is zero if an answer rests on all the records.
type Basis struct {
	Summarised []Stretch `json:"summarised,omitempty"`
	RoundedIn  []Stretch `json:"rounded_in,omitempty"`
	RoundedOut []Stretch `json:"rounded_out,omitempty"`
	Missing    []Gap     `json:"missing,omitempty"`
}

// A Stretch is store.Stretch as JSON shows it.
type Stretch struct {
	Name  string        `json:"name"`
	Start time.Time     `json:"start,omitzero"`
	End   time.Time     `json:"end"`
	Width time.Duration `json:"width_ns,omitempty"`
}

// A Gap is store.Gap as JSON shows it.
type Gap struct {
	Stretch
	Session store.SessionID `json:"session,omitempty"`
	Cause   GapCause        `json:"cause"`
}

// A GapCause is one word in JSON.
type GapCause struct{ store.GapCause }

// MarshalText returns the word.
func (c GapCause) MarshalText() ([]byte, error) {
	return []byte(map[store.GapCause]string{
		store.Unsummarised: "unsummarised", store.Unanswerable: "unanswerable", store.SummaryDeleted: "deleted", store.Unreadable: "damaged",
	}[c.GapCause]), nil
}

// Basis says what an answer about a subject rests on. Any damage is left for the answer to tell.
func (s Source) Basis(ctx context.Context, of store.Subject) (b Basis, err error) {
	found, err := s.View.Basis(ctx, s.Query, of)
	if Failed(err) {
		return b, err
	}
	convert := func(all []store.Stretch) (converted []Stretch) {
		for _, s := range all {
			converted = append(converted, Stretch(s))
		}
		return converted
	}
	b = Basis{Summarised: convert(found.Summarised), RoundedIn: convert(found.RoundedIn), RoundedOut: convert(found.RoundedOut)}
	for _, gap := range found.Missing {
		b.Missing = append(b.Missing, Gap{Stretch(gap.Stretch), gap.Session, GapCause{gap.Cause}})
	}
	return b, nil
}

// A Departure says when and why a session's last records left the store.
type Departure struct {
	By    time.Time `json:"by,omitzero"`
	Cause string    `json:"cause"`
	// Summary is the session under which its summary is, or 0 if it has none.
	Summary store.SessionID `json:"summary,omitempty"`
}

// IDsOf returns what a query must list to select a session, which may stand for several.
func IDsOf(s *store.SessionInfo) []store.SessionID {
	if len(s.Members) > 0 {
		return s.Members
	}
	return []store.SessionID{s.ID}
}

package analysis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

// A Source is the data that an answer is about. Whatever reads one follows the store's
// rule: a result may come with an error that matches store.ErrPartial, and where nothing
// is selected there is none, and the error matches store.ErrNoData.
type Source struct {
	View   *store.View
	Query  store.Query
	Filter callpath.Filter
	// Warn, if set, is told of whatever else a reader should know about an answer.
	Warn func(text string)
}

// Warnf tells Warn.
func (s Source) Warnf(format string, args ...any) {
	if s.Warn != nil {
		s.Warn(fmt.Sprintf(format, args...))
	}
}

// WithLastResolved replaces "last" with the session that it means, so that a narrower query does not pick
// an earlier one. If it means none, then so it does in any narrower query.
func (s Source) WithLastResolved(ctx context.Context) (Source, error) {
	if !slices.Contains(s.Query.Sessions, store.LastSession) {
		return s, nil
	}
	sessions, err := s.sessions(ctx)
	if len(sessions) > 0 {
		s.Query.Sessions = nil
	}
	for _, id := range slices.Sorted(maps.Keys(sessions)) {
		s.Query.Sessions = append(s.Query.Sessions, IDsOf(sessions[id])...)
	}
	return s, err
}

// CallTree returns the merged values of the default type.
func (s Source) CallTree(ctx context.Context) (*store.CallTree, error) {
	tree, err := s.View.CallTree(ctx, s.Query)
	if tree != nil {
		s.Filter.PruneTree(tree)
		s.warnOfUntimedSessions(ctx)
	}
	return tree, err
}

// Profile returns the merged profile.
func (s Source) Profile(ctx context.Context) (*store.Profile, error) {
	p, err := s.View.Merge(ctx, s.Query)
	if p != nil {
		s.Filter.PruneProfile(p)
	}
	return p, err
}

// terms visits the terms, of which there is at least one unless it fails.
func (s Source) terms(ctx context.Context, visit func(*store.Term) error) (err error) {
	visited := false
	for term, ended := range s.View.Terms(ctx, s.Query) {
		if err = ended; err == nil {
			visited, err = true, visit(term)
		}
		if err != nil {
			break
		}
	}
	if !visited && !Failed(err) {
		return errors.Join(store.ErrNoData, err)
	}
	return err
}

// sessions returns those that may have terms. Any damage is left for the terms to tell.
func (s Source) sessions(ctx context.Context) (map[store.SessionID]*store.SessionInfo, error) {
	q := s.Query
	if len(q.Sessions) == 0 { // labels and threads can take a pass over the data
		q.Labels, q.Thread = nil, ""
	}
	var read Outcome
	all := map[store.SessionID]*store.SessionInfo{}
	Each(&read, s.View.Sessions(ctx, q), Always(func(info store.SessionInfo) { all[info.ID] = &info }))
	return all, read.Failure
}

// A Measure says what an answer's values are.
type Measure struct {
	Kind store.Kind `json:"kind"`
	Type string     `json:"type"`
	Unit string     `json:"unit"`
	// Averaged says that values are levels, averaged over time, and not sums.
	Averaged bool `json:"averaged,omitempty"`
}

// MeasureOf returns the Measure of a kind and type.
func MeasureOf(kind store.Kind, t store.ValueType) Measure {
	return Measure{Kind: kind, Type: t.Name, Unit: t.Unit, Averaged: t.Mode == store.Snapshot}
}

// Title names the measure, as in "cpu" or "heap alloc_space".
func (m Measure) Title() string {
	if m.Type == string(m.Kind) || m.Type == "" {
		return string(m.Kind)
	}
	return string(m.Kind) + " " + m.Type
}

package analysis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/store"
)

// A Start is the first data of a session, or of a process that restarted within one.
type Start struct {
	At      time.Time         `json:"at"`
	Session store.SessionID   `json:"session"`
	Name    string            `json:"name"`
	Labels  map[string]string `json:"labels"`
	// NewLabels are those that the session before it, of the same name, did not have.
	NewLabels map[string]string `json:"new_labels"`
	// Restart says that the session went on, and its cumulative values fell.
	Restart bool `json:"restart"`
}

type run struct {
	session  store.SessionID
	restarts int
}

// runs notes when each run of a process was first seen.
type runs struct {
	sessions map[store.SessionID]*store.SessionInfo
	first    map[run]time.Time
}

func newRuns(sessions map[store.SessionID]*store.SessionInfo) *runs {
	return &runs{sessions: sessions, first: map[run]time.Time{}}
}

// session returns the description of a session, which is blank if it began during the query.
func (r *runs) session(id store.SessionID) *store.SessionInfo {
	if r.sessions[id] == nil {
		r.sessions[id] = &store.SessionInfo{ID: id}
	}
	return r.sessions[id]
}

func (r *runs) note(t *store.Term) {
	key := run{t.Session, t.Restarts}
	if first, seen := r.first[key]; !seen || t.Time.Before(first) {
		r.first[key] = t.Time
	}
}

// starts lists, in order, the runs that began after the first data. An import of a single
// profile is no new run unless its labels are new.
func (r *runs) starts() []Start {
	order := slices.SortedFunc(maps.Keys(r.first), func(a, b run) int {
		return cmp.Or(r.first[a].Compare(r.first[b]), cmp.Compare(a.session, b.session), a.restarts-b.restarts)
	})
	starts, seen, latest := []Start{}, map[store.SessionID]bool{}, map[string]*store.SessionInfo{}
	for _, key := range order {
		s := r.session(key.session)
		start := Start{At: r.first[key].UTC(), Session: s.ID, Name: s.Name, Labels: labelsOf(s), NewLabels: map[string]string{}, Restart: seen[s.ID]}
		before := latest[s.Name]
		if !start.Restart {
			for k, v := range s.Labels {
				if before == nil || before.Labels[k] != v {
					start.NewLabels[k] = v
				}
			}
			seen[s.ID], latest[s.Name] = true, s
		}
		oneMoreFile := before != nil && s.Imported && s.Profiles == 1 && len(start.NewLabels) == 0
		if isNew := start.Restart || s.Start.After(r.first[order[0]]); isNew && !oneMoreFile {
			starts = append(starts, start)
		}
	}
	return starts
}

// labelsOf returns a session's labels, never nil.
func labelsOf(s *store.SessionInfo) map[string]string {
	if s.Labels == nil {
		return map[string]string{}
	}
	return s.Labels
}

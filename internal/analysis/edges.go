package analysis

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/store"
)

// Edges says how badly the profiles of a selection fit its window. A profile is never split: it
// counts whole in the window that it begins in. Each length is the longest of any profile, and is 0 unless it is
// more than a quarter of the window.
type Edges struct {
	Window  time.Duration // as far as the selected sessions cover it
	Extra   time.Duration // by which a profile that counts reaches past the window's end
	Missing time.Duration // of the window, in a profile that began before it and does not count
	// EarlierGrowth says that a cumulative value's growth began well before the window.
	EarlierGrowth bool
}

// maxGrowthWindow is the longest window in which growth is checked, which takes a look at each of its profiles.
const maxGrowthWindow = time.Hour

// Edges looks at the profiles that cross the ends of the window. m is the measure of the answer,
// or the zero Measure if nothing was selected.
func (s Source) Edges(ctx context.Context, m Measure) (e Edges, err error) {
	since, until := s.Query.Since, s.Query.Until
	if since.IsZero() && until.IsZero() || m.Averaged {
		return e, nil
	}
	sessions, err := s.sessions(ctx)
	if len(sessions) == 0 {
		return e, err
	}
	q := store.Query{Sessions: slices.Collect(maps.Keys(sessions)), Labels: s.Query.Labels, Thread: s.Query.Thread}
	q.Kind, q.Type = cmp.Or(m.Kind, s.Query.Kind), cmp.Or(m.Type, s.Query.Type)
	from, to := s.extent(sessions)
	e.Window = to.Sub(from)
	var read Outcome
	each := func(from, to time.Time, mode store.Mode, visit func(store.ProfileInfo)) {
		q.Since, q.Until = from, to
		Each(&read, s.View.ProfileInfos(ctx, q), Always(func(p store.ProfileInfo) {
			if slices.ContainsFunc(p.Types, func(t store.ValueType) bool { return t.Mode == mode && (m.Type == "" || t.Name == m.Type) }) {
				visit(p)
			}
		}))
	}
	note := func(longest *time.Duration, d time.Duration) {
		if d > e.Window/4 {
			*longest = max(*longest, d)
		}
	}
	each(to, to.Add(1), store.Rate, func(p store.ProfileInfo) {
		if !p.Time.Before(from) && p.Time.Before(to) {
			note(&e.Extra, p.Time.Add(p.Duration).Sub(to))
		}
	})
	each(from, from.Add(1), store.Rate, func(p store.ProfileInfo) {
		if p.Time.Before(from) {
			note(&e.Missing, min(p.Time.Add(p.Duration).Sub(from), e.Window))
		}
	})
	if m.Type != "" && e.Window <= maxGrowthWindow {
		recent, first := from.Add(-e.Window/4), map[store.SessionID]time.Time{}
		each(recent, to, store.Cumulative, func(p store.ProfileInfo) {
			if known, seen := first[p.Session]; !p.Time.Before(recent) && (!seen || p.Time.Before(known)) {
				first[p.Session] = p.Time
			}
		})
		for id, t := range first {
			e.EarlierGrowth = e.EarlierGrowth || !t.Before(from) && sessions[id].Start.Before(recent)
		}
	}
	return e, read.Failure
}

// Extent returns the part of the window that the selected sessions span.
func (s Source) Extent(ctx context.Context) (from, to time.Time, err error) {
	sessions, err := s.sessions(ctx)
	if len(sessions) > 0 {
		from, to = s.extent(sessions)
	}
	return from, to, err
}

// extent returns the part of the window that some sessions span.
func (s Source) extent(sessions map[store.SessionID]*store.SessionInfo) (from, to time.Time) {
	for _, info := range sessions {
		if from.IsZero() || info.Start.Before(from) {
			from = info.Start
		}
		if info.End.After(to) {
			to = info.End.Add(1)
		}
	}
	if s.Query.Since.After(from) {
		from = s.Query.Since
	}
	if !s.Query.Until.IsZero() && s.Query.Until.Before(to) {
		to = s.Query.Until
	}
	return from, to
}

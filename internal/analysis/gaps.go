package analysis

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/store"
)

// Where one of several sessions lacks its data, the others seem to be all of the work, and the end of
// that gap looks like a change. So comparisons keep out of such times.

// ErrIncomplete means that a side of a diff lacks too much to be compared.
var ErrIncomplete = errors.New("a side lacks data, which would pass for a change: choose a window or a name that lacks none")

// lastJoin returns the latest start of a session that began while another was running, or else zero.
func lastJoin(sessions []*store.SessionInfo) (last time.Time) {
	slices.SortFunc(sessions, func(a, b *store.SessionInfo) int { return a.Start.Compare(b.Start) })
	var running time.Time
	for _, s := range sessions {
		if s.Start.Before(running) {
			last = s.Start
		}
		if s.End.After(running) {
			running = s.End
		}
	}
	return last
}

// skewing returns the parts of the gaps that may change the mix of sessions, given their lastJoin.
// Of a gap that is not one session's, or has no known start, that takes sessions that ran together.
func (b *Basis) skewing(join time.Time) (gaps []Gap) {
	for _, gap := range b.Missing {
		vague := gap.Start.IsZero()
		if vague && join.Before(gap.End) {
			gap.End = join.Add(-1)
		}
		if !join.IsZero() || !vague && gap.Session != 0 {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// of returns the part of b that may be about a name.
func (b *Basis) of(name string) *Basis {
	isOther := func(s Stretch) bool { return s.Name != name && s.Name != "" }
	return &Basis{
		RoundedIn:  slices.DeleteFunc(slices.Clone(b.RoundedIn), isOther),
		RoundedOut: slices.DeleteFunc(slices.Clone(b.RoundedOut), isOther),
		Missing:    slices.DeleteFunc(slices.Clone(b.Missing), func(g Gap) bool { return isOther(g.Stretch) }),
	}
}

// roundWindow moves the ends of a window to those of the summaries that it cuts, so that the sessions
// which still have their records are cut alike.
func (b *Basis) roundWindow(q *store.Query) {
	since, until := q.Since, q.Until
	for _, s := range b.RoundedOut {
		if !s.Start.Before(since) {
			q.Until = earlier(q.Until, s.Start)
		} else {
			q.Since = later(q.Since, s.End.Add(1))
		}
	}
	for _, s := range b.RoundedIn {
		if s.Start.Before(since) {
			q.Since = earlier(q.Since, s.Start)
		}
		if !until.IsZero() && !s.End.Before(until) {
			q.Until = later(q.Until, s.End.Add(1))
		}
	}
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// touchesGap reports whether any part of a term lies in a gap.
func touchesGap(t *store.Term, gaps []Gap) bool {
	last := t.Time
	if t.Summary != nil {
		last = t.Summary.Last
	}
	return slices.ContainsFunc(gaps, func(g Gap) bool { return !last.Before(g.Start) && !t.Time.After(g.End) })
}

// matching returns the sessions whose own labels do not rule them out.
func (s Source) matching(ctx context.Context) (map[store.SessionID]*store.SessionInfo, error) {
	sessions, err := s.sessions(ctx)
	maps.DeleteFunc(sessions, func(_ store.SessionID, info *store.SessionInfo) bool {
		return slices.ContainsFunc(s.Query.Labels, func(m store.Matcher) bool {
			value, has := info.Labels[m.Key()]
			return (has || !slices.Contains(info.SampleLabels, m.Key())) && !m.Accepts(value)
		})
	})
	return sessions, err
}

// EvenOut narrows each side of a diff to its longest stretch in which no session lacks data. It is
// given the Basis of each, and fails with ErrIncomplete if nothing is left.
func EvenOut(ctx context.Context, sides *[2]Source, bases [2]Basis, how Normalization) (err error) {
	if !slices.ContainsFunc(bases[:], func(b Basis) bool { return len(b.Missing)+len(b.RoundedIn)+len(b.RoundedOut) > 0 }) {
		return nil
	}
	var sessions [2]map[store.SessionID]*store.SessionInfo
	var join time.Time // of either side, since the other may have lost whole sessions
	for i := range sides {
		if sides[i], err = sides[i].WithLastResolved(ctx); err != nil {
			return err
		}
		if sessions[i], err = sides[i].matching(ctx); err != nil || len(sessions[i]) == 0 {
			return err // the diff will say that it has no data
		}
		join = later(join, lastJoin(slices.Collect(maps.Values(sessions[i]))))
	}
	for i := range sides {
		side, basis := &sides[i], &bases[i]
		// Totals that are compared as they are must be whole.
		if how == Unscaled && slices.ContainsFunc(basis.Missing, func(g Gap) bool { return g.Session != 0 || g.Name != "" && !side.Query.Since.IsZero() }) {
			return ErrIncomplete
		}
		if !join.IsZero() {
			basis.roundWindow(&side.Query)
		}
		if !side.avoid(basis.skewing(join), sessions[i]) {
			return ErrIncomplete
		}
	}
	return nil
}

// avoid narrows the window to the longest stretch that the sessions have between gaps, and reports
// whether there is one.
func (s *Source) avoid(gaps []Gap, sessions map[store.SessionID]*store.SessionInfo) bool {
	from, to := s.extent(sessions)
	gaps = slices.DeleteFunc(gaps, func(g Gap) bool { return g.End.Before(from) || !g.Start.Before(to) })
	if len(gaps) == 0 {
		return true
	}
	slices.SortFunc(gaps, func(a, b Gap) int { return a.Start.Compare(b.Start) })
	var longest time.Duration
	for _, gap := range append(gaps, Gap{Stretch: Stretch{Start: to}}) {
		if length := gap.Start.Sub(from); length > longest {
			longest, s.Query.Since, s.Query.Until = length, from, gap.Start
		}
		from = later(from, gap.End.Add(1))
	}
	return longest > 0
}

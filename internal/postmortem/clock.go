package postmortem

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/store"
)

// minStep is the least by which a recording's clock follows the wall clock when that is set.
const minStep = time.Second

// lastStretch is the records that a session wrote since its clock last stepped back. If it never
// did, that is all of them.
type lastStretch struct {
	after store.BlockIndex // the records up to here are not in it
	end   time.Time
	step  time.Duration // by how much the clock went back, or 0
}

// adjust returns a record's time by the clock that the session ended with.
func (s lastStretch) adjust(index store.BlockIndex, t time.Time) time.Time {
	if index <= s.after {
		return t.Add(-s.step)
	}
	return t
}

// A stamp is when a record was written, by the session's clock.
type stamp struct {
	index store.BlockIndex
	time  time.Time
}

// A run is the records of one counter, of one kind of profile, or the markers, since their times last fell.
type run struct {
	before      stamp // the last record before that, if they fell
	first, last stamp
}

type runs map[string]*run

func (all runs) add(name string, s stamp) {
	switch r := all[name]; {
	case r == nil:
		all[name] = &run{first: s, last: s}
	case r.last.time.Sub(s.time) > minStep:
		*r = run{before: r.last, first: s, last: s}
	default:
		r.last = s
	}
}

// findLastStretch looks for steps in what is written at regular times. Markers may be backdated, so they
// count only in a session that has nothing else.
func findLastStretch(ctx context.Context, view *store.View, s *store.SessionInfo, read *analysis.Outcome) lastStretch {
	whole := lastStretch{end: s.End}
	if !events.WrittenInOrder(s) {
		return whole
	}
	q, all := store.Query{Sessions: []store.SessionID{s.ID}}, runs{}
	analysis.Each(read, view.Counters(ctx, q), analysis.Always(func(v store.CounterValue) {
		all.add(fmt.Sprint("counter ", v.Counter.PID, v.Counter.Name), stamp{v.Index, v.Time})
	}))
	analysis.Each(read, view.ProfileInfos(ctx, q), analysis.Always(func(p store.ProfileInfo) {
		all.add("profile "+string(p.Kind), stamp{p.Index, p.Time.Add(p.Duration)})
	}))
	if len(all) == 0 && (s.Markers <= manyMarkers || !endsWithItsLatest(ctx, view, s, read)) {
		analysis.Each(read, view.Markers(ctx, q), analysis.Always(func(m store.Marker) { all.add("markers", stamp{m.Index, endOf(&m)}) }))
	}
	stretch := all.lastStretch()
	if stretch.step == 0 {
		return whole
	}
	q.After = stretch.after
	analysis.Each(read, view.Markers(ctx, q), analysis.Always(func(m store.Marker) { stretch.end = later(stretch.end, endOf(&m)) }))
	return stretch
}

// lastStretch begins at the first record that is known to have come after the latest step.
func (all runs) lastStretch() (s lastStretch) {
	var before store.BlockIndex
	for _, r := range all {
		before = max(before, r.before.index)
	}
	for _, r := range all {
		if r.before.index != 0 && r.first.index >= before && (s.step == 0 || r.first.index <= s.after) {
			s = lastStretch{after: r.first.index - 1, step: r.before.time.Sub(r.first.time)}
		}
	}
	for _, r := range all {
		if r.last.index > s.after {
			s.end = later(s.end, r.last.time)
		}
	}
	return s
}

func endOf(m *store.Marker) time.Time { return later(m.Start, m.End) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// endedLast returns the session that ended last. A session's End is its latest time, which is
// too late if its clock stepped back.
func endedLast(ctx context.Context, view *store.View, sessions []store.SessionInfo, read *analysis.Outcome) (last store.SessionInfo, of lastStretch) {
	// IDs rise, so a recording that was created "before" an earlier one began after a step back.
	var created time.Time
	from := 0
	for i, s := range sessions {
		if created.Sub(s.Created) > minStep && !s.Imported {
			from = i
		}
		if !s.Imported {
			created = s.Created
		}
	}
	sessions = sessions[from:]
	slices.SortStableFunc(sessions, func(a, b store.SessionInfo) int { return b.End.Compare(a.End) })
	for i, s := range sessions {
		if i > 0 && !s.End.After(of.end) {
			break
		}
		if stretch := findLastStretch(ctx, view, &s, read); i == 0 || stretch.end.After(of.end) {
			last, of = s, stretch
		}
	}
	return last, of
}

func (r *Report) timeOf(m render.Marker) time.Time { return r.stretch.adjust(m.Index, m.Time) }

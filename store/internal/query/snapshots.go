package query

import (
	"cmp"
	"slices"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// timeSnapshots works out how long each profile and each sum with snapshot values stays current.
func (m *merger) timeSnapshots() {
	profiles, sums := map[model.SessionID][]*profileRef{}, map[model.SessionID][]*summary.Sum{}
	for i, ref := range m.refs {
		if ref.of.Has(model.Snapshot) {
			profiles[ref.Session] = append(profiles[ref.Session], &m.refs[i])
		}
	}
	for _, j := range m.usedSpans() {
		for _, sum := range j.sums {
			if len(sum.Intervals) > 0 && m.layout.Sources[sum.Series] != nil {
				sums[j.session.ID] = append(sums[j.session.ID], sum)
			}
		}
	}
	m.intervals, m.levels = map[model.BlockIndex]tally.Interval{}, map[*summary.Sum][]tally.Interval{}
	for id, s := range m.sessions {
		refs, starts := profiles[id], []int64(nil)
		for _, sum := range sums[id] {
			starts = append(starts, sum.Times.Min)
		}
		for _, ref := range refs {
			starts = append(starts, ref.Time)
		}
		slices.Sort(starts)
		for i, current := range intervalsOf(refs, starts, s.End.UnixNano(), m.window.Max+1) {
			m.intervals[refs[i].Index] = current
		}
		for _, sum := range sums[id] {
			m.levels[sum] = m.intervalsOfSum(sum, nextStart(starts, sum.Times.Max, s.End.UnixNano()))
		}
	}
}

// nextStart returns the first of some ascending times that is after t, or else end.
func nextStart(starts []int64, t, end int64) int64 {
	if i, _ := slices.BinarySearch(starts, t+1); i < len(starts) {
		return starts[i]
	}
	return end
}

// intervalsOf sorts one session's snapshots, and returns how long each stays current: until the
// next begins or the session ends, but not past a limit. starts has the times of all its
// snapshots, or is nil if these are all.
func intervalsOf(refs []*profileRef, starts []int64, end, limit int64) []tally.Interval {
	slices.SortStableFunc(refs, func(a, b *profileRef) int { return cmp.Compare(a.Time, b.Time) })
	if starts == nil {
		for _, ref := range refs {
			starts = append(starts, ref.Time)
		}
	}
	intervals := make([]tally.Interval, len(refs))
	for i, ref := range refs {
		intervals[i] = tally.Interval{From: ref.Time, To: min(max(nextStart(starts, ref.Time, end), ref.Time+summary.MinSnapshotInterval), limit)}
	}
	tally.ShareOverlaps(intervals)
	return intervals
}

// intervalsOfSum returns the time that a sum has in the window. An open one lasts until next.
func (m *merger) intervalsOfSum(sum *summary.Sum, next int64) (inWindow []tally.Interval) {
	for _, i := range sum.Intervals {
		if sum.Open {
			i.To = max(i.To, next)
		}
		if i.From, i.To = max(i.From, m.window.Min), min(i.To, m.window.Max+1); i.From < i.To && sum.Times.Overlaps(m.window) {
			inWindow = append(inWindow, i)
		}
	}
	return inWindow
}

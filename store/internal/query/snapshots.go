package query

import (
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/model"
)

// minSnapshotInterval is how long a snapshot stays current at least, so that a session's last one counts.
const minSnapshotInterval = int64(time.Second)

// snapshotIntervals returns how long each profile with snapshot values stays current.
func (sel *selection) snapshotIntervals(refs []profileRef) map[model.BlockIndex]tally.Interval {
	bySession := map[model.SessionID][]*profileRef{}
	for i := range refs {
		if refs[i].of.Has(model.Snapshot) {
			bySession[refs[i].Session] = append(bySession[refs[i].Session], &refs[i])
		}
	}
	all := map[model.BlockIndex]tally.Interval{}
	for id, refs := range bySession {
		slices.SortStableFunc(refs, func(a, b *profileRef) int { return cmp.Compare(a.Time, b.Time) })
		intervals := make([]tally.Interval, len(refs))
		next := sel.sessions[id].End.UnixNano()
		for i, ref := range slices.Backward(refs) {
			if i+1 < len(refs) && refs[i+1].Time > ref.Time {
				next = refs[i+1].Time
			}
			intervals[i] = tally.Interval{From: ref.Time, To: min(max(next, ref.Time+minSnapshotInterval), sel.window.Max+1)}
		}
		tally.ShareOverlaps(intervals)
		for i, ref := range refs {
			all[ref.Index] = intervals[i]
		}
	}
	return all
}

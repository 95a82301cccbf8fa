package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/tally"
)

// minHold is how long a snapshot holds at least, so that a session's last one counts.
const minHold = int64(time.Second)

// holds returns the hold of each profile that has snapshot values.
func (sel *selection) holds(refs []profileRef) map[BlockIndex]tally.Hold {
	bySession := map[SessionID][]*profileRef{}
	for i := range refs {
		if refs[i].of.has(Snapshot) {
			bySession[refs[i].session] = append(bySession[refs[i].session], &refs[i])
		}
	}
	all := map[BlockIndex]tally.Hold{}
	for id, refs := range bySession {
		slices.SortStableFunc(refs, func(a, b *profileRef) int { return cmp.Compare(a.time, b.time) })
		holds := make([]tally.Hold, len(refs))
		next := sel.sessions[id].End.UnixNano()
		for i, ref := range slices.Backward(refs) {
			if i+1 < len(refs) && refs[i+1].time > ref.time {
				next = refs[i+1].time
			}
			holds[i] = tally.Hold{From: ref.time, To: min(max(next, ref.time+minHold), sel.window.Max+1)}
		}
		tally.ShareOverlaps(holds)
		for i, ref := range refs {
			all[ref.index] = holds[i]
		}
	}
	return all
}

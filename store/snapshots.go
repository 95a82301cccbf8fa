package store

import (
	"cmp"
	"slices"
	"time"
)

// minHold is how long a snapshot holds at least, so that a session's last one counts.
const minHold = int64(time.Second)

// A hold is the time [from, to) for which a snapshot stands, and the nanoseconds of
// it that are its own. Where snapshots of one session overlap, they share the time.
type hold struct {
	from, to int64
	weight   uint64
}

// holds returns the hold of each profile that has snapshot values.
func (sel *selection) holds(refs []profileRef) map[BlockIndex]hold {
	bySession := map[SessionID][]*profileRef{}
	for i := range refs {
		if refs[i].of.has(Snapshot) {
			bySession[refs[i].session] = append(bySession[refs[i].session], &refs[i])
		}
	}
	all := map[BlockIndex]hold{}
	for id, refs := range bySession {
		slices.SortStableFunc(refs, func(a, b *profileRef) int { return cmp.Compare(a.time, b.time) })
		holds := make([]hold, len(refs))
		next := sel.sessions[id].End.UnixNano()
		for i, ref := range slices.Backward(refs) {
			if i+1 < len(refs) && refs[i+1].time > ref.time {
				next = refs[i+1].time
			}
			holds[i] = hold{from: ref.time, to: min(max(next, ref.time+minHold), sel.window.Max+1)}
		}
		shareOverlaps(holds)
		for i, ref := range refs {
			all[ref.index] = holds[i]
		}
	}
	return all
}

// shareOverlaps sets the weights of holds, whose starts and ends both ascend.
func shareOverlaps(holds []hold) {
	var now int64
	var credit uint64 // what a hold that had always been open would have by now
	for opened, closed := 0, 0; closed < len(holds); {
		at := holds[closed].to
		opens := opened < len(holds) && holds[opened].from < at
		if opens {
			at = holds[opened].from
		}
		if opened > closed {
			credit += uint64(at-now) / uint64(opened-closed)
		}
		if now = at; opens {
			holds[opened].weight = credit
			opened++
		} else {
			holds[closed].weight = credit - holds[closed].weight
			closed++
		}
	}
}

// covered returns the nanoseconds for which any of the holds stands.
func covered(holds []hold) (total uint64) {
	slices.SortFunc(holds, func(a, b hold) int { return cmp.Compare(a.from, b.from) })
	var end int64
	for _, h := range holds {
		if from := max(h.from, end); h.to > from {
			total, end = total+uint64(h.to-from), h.to
		}
	}
	return total
}

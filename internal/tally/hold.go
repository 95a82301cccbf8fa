package tally

import (
	"cmp"
	"slices"
)

// A Hold is the time [From, To) for which a snapshot stands. Its Weight is the
// nanoseconds of that which are its own.
type Hold struct {
	From, To int64
	Weight   uint64
}

// ShareOverlaps sets the weights of one session's holds, whose starts and ends both
// ascend. Those that overlap share the time.
func ShareOverlaps(holds []Hold) {
	var now int64
	var credit uint64 // what a hold that had always been open would have by now
	for opened, closed := 0, 0; closed < len(holds); {
		at := holds[closed].To
		opens := opened < len(holds) && holds[opened].From < at
		if opens {
			at = holds[opened].From
		}
		if opened > closed {
			credit += uint64(at-now) / uint64(opened-closed)
		}
		if now = at; opens {
			holds[opened].Weight = credit
			opened++
		} else {
			holds[closed].Weight = credit - holds[closed].Weight
			closed++
		}
	}
}

// Covered sorts the holds, and returns the nanoseconds for which any of them stands.
func Covered(holds []Hold) (total uint64) {
	slices.SortFunc(holds, func(a, b Hold) int { return cmp.Compare(a.From, b.From) })
	var end int64
	for _, h := range holds {
		if from := max(h.From, end); h.To > from {
			total, end = total+uint64(h.To-from), h.To
		}
	}
	return total
}

package tally

import (
	"cmp"
	"slices"
)

// An Interval is the time [From, To) for which a snapshot stays current. Its Weight is the
// nanoseconds of that which are its own.
type Interval struct {
	From, To int64
	Weight   uint64
}

// ShareOverlaps sets the weights of one session's intervals, whose starts and ends both
// ascend. Those that overlap share the time.
func ShareOverlaps(intervals []Interval) {
	var now int64
	var credit uint64 // what an interval that had always been open would have by now
	for opened, closed := 0, 0; closed < len(intervals); {
		at := intervals[closed].To
		opens := opened < len(intervals) && intervals[opened].From < at
		if opens {
			at = intervals[opened].From
		}
		if opened > closed {
			credit += uint64(at-now) / uint64(opened-closed)
		}
		if now = at; opens {
			intervals[opened].Weight = credit
			opened++
		} else {
			intervals[closed].Weight = credit - intervals[closed].Weight
			closed++
		}
	}
}

// Covered sorts the intervals, and returns the nanoseconds that any of them covers.
func Covered(intervals []Interval) (total uint64) {
	slices.SortFunc(intervals, func(a, b Interval) int { return cmp.Compare(a.From, b.From) })
	var end int64
	for _, h := range intervals {
		if from := max(h.From, end); h.To > from {
			total, end = total+uint64(h.To-from), h.To
		}
	}
	return total
}

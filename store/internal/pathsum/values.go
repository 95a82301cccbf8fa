package pathsum

import (
	"slices"

	"github.com/profstore/profstore/internal/tally"
)

// Values are the sums of one type, as they are worked with.
type Values struct {
	Total     tally.Wide
	Functions []FunctionSum     // by ID; those past its end are 0
	Paths     []Path            // the first is the empty one; a caller comes before its callees
	ByLabel   map[Label]*Values // without paths

	pathIDs map[pathStep]PathID // of the paths that do not come right after their callers
}

// A FunctionSum has the values of the samples that end in a function, and that pass through it.
type FunctionSum struct{ Self, Total tally.Wide }

// A PathID is a position in Paths.
type PathID int32

// A Path is a function, reached from a shorter path.
type Path struct {
	pathStep
	Self tally.Wide
	Rest tally.Wide // of its calls that were too small to keep
}

type pathStep struct {
	Caller   PathID
	Function FunctionID
}

// A Label is one value of a sample label.
type Label struct{ Key, Value string }

// NewValues returns Values of nothing.
func NewValues() *Values { return &Values{Paths: make([]Path, 1)} }

// Reset empties v, and keeps its memory.
func (v *Values) Reset() {
	clear(v.Functions)
	clear(v.pathIDs)
	v.Total, v.Paths, v.ByLabel = tally.Wide{}, append(v.Paths[:0], Path{}), nil
}

// Function returns the sums of f, which are valid until the next call.
func (v *Values) Function(f FunctionID) *FunctionSum {
	if int(f) >= len(v.Functions) {
		v.Functions = append(v.Functions, make([]FunctionSum, int(f)+1-len(v.Functions))...)
	}
	return &v.Functions[f]
}

// Extend returns the path that goes on from caller to f, which it adds if it is new.
func (v *Values) Extend(caller PathID, f FunctionID) (id PathID, isNew bool) {
	// Paths are added from the root down, so most come right after their callers, and need no hashing.
	step, next := pathStep{caller, f}, caller+1
	switch {
	case int(next) == len(v.Paths):
		v.Paths = append(v.Paths, Path{pathStep: step})
		return next, true
	case v.Paths[next].pathStep == step:
		return next, false
	case v.pathIDs == nil:
		v.pathIDs = map[pathStep]PathID{}
	}
	id, known := v.pathIDs[step]
	if !known {
		id = PathID(len(v.Paths))
		v.pathIDs[step], v.Paths = id, append(v.Paths, Path{pathStep: step})
	}
	return id, !known
}

// OfLabel returns the sums of a label's samples, which it adds if they are new.
func (v *Values) OfLabel(l Label) *Values {
	if v.ByLabel == nil {
		v.ByLabel = map[Label]*Values{}
	}
	if v.ByLabel[l] == nil {
		v.ByLabel[l] = NewValues()
	}
	return v.ByLabel[l]
}

// DepthFirst returns the paths that keep accepts, each before its callees, and their depths. keep
// must accept the caller of any that it accepts.
func (v *Values) DepthFirst(keep func(PathID) bool) (order []PathID, depths []int32) {
	sizes, depths := make([]int32, len(v.Paths)), make([]int32, len(v.Paths))
	for id := PathID(len(v.Paths) - 1); id > 0; id-- {
		if keep(id) {
			sizes[id]++
			sizes[v.Paths[id].Caller] += sizes[id]
		}
	}
	order, next := make([]PathID, sizes[0]), make([]int32, len(v.Paths)) // next is each subtree's first free place
	for id := PathID(1); int(id) < len(v.Paths); id++ {
		if caller := v.Paths[id].Caller; sizes[id] > 0 {
			order[next[caller]], next[id], depths[id] = id, next[caller]+1, depths[caller]+1
			next[caller] += sizes[id]
		}
	}
	return order, depths
}

// subtotals returns the value of each path with all that it calls.
func (v *Values) subtotals() []tally.Wide {
	totals := make([]tally.Wide, len(v.Paths))
	for id, p := range slices.Backward(v.Paths) {
		totals[id].Add(p.Self)
		if totals[id].Add(p.Rest); id > 0 {
			totals[p.Caller].Add(totals[id])
		}
	}
	return totals
}

// deriveFunctions works out Total and Functions from a whole tree. Only a function's outermost
// call counts for its total, so a recursive one counts once.
func (v *Values) deriveFunctions(functions int) {
	totals := v.subtotals()
	v.Total, v.Functions = totals[0], make([]FunctionSum, functions)
	order, depths := v.DepthFirst(func(PathID) bool { return true })
	onStack := make([]int32, functions)
	var stack []FunctionID
	for _, id := range order {
		for _, left := range stack[depths[id]-1:] {
			onStack[left]--
		}
		f := v.Paths[id].Function
		if onStack[f]++; onStack[f] == 1 {
			v.Functions[f].Total.Add(totals[id])
		}
		v.Functions[f].Self.Add(v.Paths[id].Self)
		stack = append(stack[:depths[id]-1], f)
	}
}

// Largest marks at most so many paths, by the magnitudes in them, and charges the others to
// the Rest of their callers.
func (v *Values) Largest(most int) []bool {
	weights := make([]float64, len(v.Paths))
	sorted := make([]float64, 0, len(v.Paths))
	for id := len(v.Paths) - 1; id > 0; id-- {
		p := &v.Paths[id]
		if weights[id] += p.Self.Magnitude() + p.Rest.Magnitude(); weights[id] > 0 {
			weights[p.Caller] += weights[id]
			sorted = append(sorted, weights[id])
		}
	}
	// Paths that weigh more than the bar are kept, and as many of those at it as there is room for.
	bar, room := 0.0, 0
	if len(sorted) > most {
		slices.Sort(sorted)
		bar = sorted[len(sorted)-most-1]
		for _, weight := range sorted[len(sorted)-most:] {
			if weight == bar {
				room++
			}
		}
	}
	kept := make([]bool, len(v.Paths))
	for id, weight := range weights { // a caller comes first, so it is kept if its callee is
		if kept[id] = id == 0 || weight > bar; !kept[id] && weight == bar && room > 0 {
			kept[id], room = true, room-1
		}
	}
	for id, total := range v.subtotals() {
		if caller := v.Paths[id].Caller; !kept[id] && kept[caller] {
			v.Paths[caller].Rest.Add(total)
		}
	}
	return kept
}

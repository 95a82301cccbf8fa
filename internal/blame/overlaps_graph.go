package blame

import (
	"slices"

	"github.com/profstore/profstore/internal/callpath"
)

type call struct{ caller, callee callpath.FunctionID }

// A callGraph estimates the overlaps of a history with summaries, which say who calls whom but not
// how much. Two functions can share samples only if one leads to the other. How many they do share
// shows in how far one follows the other from bin to bin.
type callGraph struct {
	*shares
	callers, callees [][]callpath.FunctionID // by function
}

func newCallGraph(s *shares, histories []*History) *callGraph {
	g := &callGraph{s, make([][]callpath.FunctionID, len(s.Names)), make([][]callpath.FunctionID, len(s.Names))}
	add := func(c call) { // a call that repeats does no harm
		if c.caller != c.callee {
			g.callers[c.callee], g.callees[c.caller] = append(g.callers[c.callee], c.caller), append(g.callees[c.caller], c.callee)
		}
	}
	for _, step := range s.Steps {
		if step.Caller != 0 {
			add(call{s.Steps[step.Caller].Function, step.Function})
		}
	}
	for _, h := range histories {
		for _, c := range h.calls {
			add(c)
		}
	}
	return g
}

// distances returns, for each function, one more than the fewest edges that lead to it, or 0 if none do.
func distances(edges [][]callpath.FunctionID, from ...callpath.FunctionID) []float64 {
	found := make([]float64, len(edges))
	for _, f := range from {
		found[f] = 1
	}
	for queue := slices.Clip(from); len(queue) > 0; queue = queue[1:] {
		for _, next := range edges[queue[0]] {
			if found[next] == 0 {
				found[next], queue = found[queue[0]]+1, append(queue, next)
			}
		}
	}
	return found
}

func (g *callGraph) depths() []float64 {
	var roots []callpath.FunctionID
	for f, callers := range g.callers {
		if len(callers) == 0 {
			roots = append(roots, callpath.FunctionID(f))
		}
	}
	return distances(g.callees, roots...)
}

// eachOverlap visits the tested functions that may share samples with f. It gives the part of f's
// samples that pass through the other, and the part of the other's that those are.
//
// The other's value is fitted, by least squares, as a part of f's and a part of all the rest.
func (g *callGraph) eachOverlap(f callpath.FunctionID, visit func(other callpath.FunctionID, ofF, ofOther float64)) {
	own, whole := g.values[f], sum(g.values[f])
	products := func(values []float64) (withOwn, withRest float64) {
		for i, total := range g.totals {
			if total > 0 {
				withOwn, withRest = withOwn+values[i]*own[i]/total, withRest+values[i]*(total-own[i])/total
			}
		}
		return withOwn, withRest
	}
	ownOwn, ownRest := products(own)
	restRest := sum(g.totals) - whole - ownRest
	determinant := ownOwn*restRest - ownRest*ownRest
	above, below := distances(g.callers, f), distances(g.callees, f)
	for _, other := range g.tested {
		size := sum(g.values[other])
		if above[other]+below[other] == 0 || size <= 0 || whole <= 0 {
			continue
		}
		part := min(size/whole, 1)
		if withOwn, withRest := products(g.values[other]); determinant > 1e-9*ownOwn*sum(g.totals) { // or f's share never varies
			part = min(max((withOwn*restRest-withRest*ownRest)/determinant, 0), part)
		}
		visit(other, part, part*whole/size)
	}
}

func (g *callGraph) within(f callpath.FunctionID) []bool {
	marks := make([]bool, len(g.Names))
	g.eachOverlap(f, func(other callpath.FunctionID, _, ofOther float64) { marks[other] = ofOther > 0.5 })
	return marks
}

func (g *callGraph) relatives(f callpath.FunctionID) []bool {
	marks := make([]bool, len(g.Names))
	g.eachOverlap(f, func(other callpath.FunctionID, ofF, ofOther float64) { marks[other] = max(ofF, ofOther) > 0.5 })
	return marks
}

func (g *callGraph) subtract(f callpath.FunctionID) {
	own, parts, spent := slices.Clone(g.values[f]), map[callpath.FunctionID]float64{}, make([]bool, len(g.Names))
	g.eachOverlap(f, func(other callpath.FunctionID, ofF, ofOther float64) { parts[other], spent[other] = ofF, ofOther > 0.5 })
	for i, v := range own {
		g.totals[i] = max(g.totals[i]-v, 0)
	}
	for other, part := range parts {
		for i, v := range own {
			g.values[other][i] = min(max(g.values[other][i]-part*v, 0), g.totals[i])
		}
	}
	// What is left of these is mostly the error of the estimate.
	g.tested = slices.DeleteFunc(g.tested, func(other callpath.FunctionID) bool { return spent[other] })
}

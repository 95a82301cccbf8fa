package blame

import "github.com/profstore/profstore/internal/callpath"

// exactOverlaps are those of a history that has the path of every sample.
type exactOverlaps struct {
	*shares
	byPath   []moments // over all bins
	excluded []bool    // by path
}

// eachPath visits the paths that have a value, and are not excluded.
func (o *exactOverlaps) eachPath(visit func(callpath.ID, float64)) {
	for id, m := range o.byPath {
		if m.value != 0 && !o.excluded[id] {
			visit(callpath.ID(id), m.value)
		}
	}
}

// depths are those of each function's outermost call, on average over its samples.
func (o *exactOverlaps) depths() []float64 {
	depths, weights, outermost := make([]float64, len(o.Names)), make([]float64, len(o.Names)), make([]int, len(o.Names))
	o.eachPath(func(id callpath.ID, v float64) {
		height := 0
		for at := id; at != 0; at, height = o.Steps[at].Caller, height+1 {
			outermost[o.Steps[at].Function] = height
		}
		o.EachFunction(id, func(f callpath.FunctionID) {
			depths[f], weights[f] = depths[f]+v*float64(height-outermost[f]), weights[f]+v
		})
	})
	for f := range depths {
		depths[f] /= max(weights[f], 1)
	}
	return depths
}

func (o *exactOverlaps) within(f callpath.FunctionID) []bool {
	through, balance := o.Through(f, nil), make([]float64, len(o.Names))
	o.eachPath(func(id callpath.ID, v float64) {
		if !through[id] {
			v = -v
		}
		o.EachFunction(id, func(other callpath.FunctionID) { balance[other] += v })
	})
	marks := make([]bool, len(balance))
	for other, v := range balance {
		marks[other] = v > 0
	}
	return marks
}

func (o *exactOverlaps) relatives(f callpath.FunctionID) []bool {
	marks, through, shared := o.within(f), o.Through(f, nil), make([]float64, len(o.Names))
	o.eachPath(func(id callpath.ID, v float64) {
		if through[id] {
			o.EachFunction(id, func(other callpath.FunctionID) { shared[other] += v })
		}
	})
	for other, v := range shared {
		marks[other] = marks[other] || v > shared[f]/2
	}
	return marks
}

func (o *exactOverlaps) subtract(f callpath.FunctionID) {
	through := o.Through(f, nil)
	o.tabulate(-1, func(id callpath.ID) bool { return through[id] && !o.excluded[id] })
	for id, is := range through {
		o.excluded[id] = o.excluded[id] || is
	}
}

package analysis

import (
	"cmp"
	"slices"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

// A CallSite is the functions with which a stack must begin, root first. The empty one
// takes every stack.
type CallSite []string

// within returns a test of whether a path of p begins with the call site.
func (c CallSite) within(p *callpath.Table) func(callpath.ID) bool {
	var site callpath.ID
	for _, name := range c {
		site = p.Extend(site, p.Function(name))
	}
	marks := []bool{site == 0}
	return func(id callpath.ID) bool {
		for next := callpath.ID(len(marks)); next <= id; next++ {
			marks = append(marks, next == site || marks[p.Steps[next].Caller])
		}
		return marks[id]
	}
}

// other is what stands for the calls that were too small to keep.
const other = "other"

// largest marks the empty path, and at most so many of the others whose weight is not 0. No
// path may outweigh its caller, who is then marked whenever it is.
func largest(weights []uint64, most int) (kept []bool) {
	var order []callpath.ID
	for id := callpath.ID(1); int(id) < len(weights); id++ {
		if weights[id] > 0 {
			order = append(order, id)
		}
	}
	if len(order) > most {
		slices.SortFunc(order, func(a, b callpath.ID) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
		order = order[:most]
	}
	kept = make([]bool, len(weights))
	for _, id := range append(order, 0) {
		kept[id] = true
	}
	return kept
}

// NarrowProfile leaves a profile of one type with the samples at the call site. Unless
// maxNodes is 0, it keeps so many of the largest calls, and ends the stacks that go further
// with a call of "other". The samples that are then cut lose their labels.
func (c CallSite) NarrowProfile(p *store.Profile, maxNodes int) {
	stacks := callpath.NewReader(callpath.NewTable(), callpath.Filter{})
	within := c.within(stacks.Table)
	p.Samples = slices.DeleteFunc(p.Samples, func(s store.Sample) bool { return !within(stacks.Path(s.Stack)) })
	if maxNodes == 0 {
		return
	}
	weights := make([]uint64, len(stacks.Steps))
	for _, s := range p.Samples {
		weights[stacks.Path(s.Stack)] += magnitude(s.Values[0])
	}
	for id := len(weights) - 1; id > 0; id-- {
		weights[stacks.Steps[id].Caller] += weights[id]
	}
	kept, rest := largest(weights, maxNodes), store.NewFrame(other)
	cuts := map[*store.Stack][]int64{} // the values of the sample that each got
	samples := p.Samples[:0]
	for _, s := range p.Samples {
		cut := s.Stack
		for !kept[stacks.Path(cut)] {
			cut = cut.Caller
		}
		switch {
		case cut == s.Stack:
			samples = append(samples, s)
		case cuts[cut] == nil:
			cuts[cut], samples = s.Values, append(samples, store.Sample{Stack: &store.Stack{Frame: rest, Caller: cut}, Values: s.Values})
		default:
			cuts[cut][0] += s.Values[0]
		}
	}
	p.Samples = samples
}

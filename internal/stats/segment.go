package stats

import "slices"

// minWindow is the fewest bins in which a step is sought, unless they are all there is.
const minWindow = 4 * MinRun

// strongest returns the strongest step in the bins [from, to) that passes. Two steps can
// hide each other, as a regression and its rollback do, so it also looks in overlapping
// halves, quarters and so on. This is seeded binary segmentation.
func (c Counts) strongest(from, to int, passes func(Step) bool) (best Step, found bool) {
	for size := to - from; size == to-from || size >= minWindow; size /= 2 {
		for start := from; ; start += size / 2 {
			start = min(start, to-size)
			if s := c.locate(start, start+size); s.Z > 0 && passes(s) && (!found || s.Strength() > best.Strength()) {
				best, found = s, true
			}
			if start+size == to {
				break
			}
		}
		if size < minWindow {
			break
		}
	}
	return best, found
}

// Steps returns every step that passes, in order, each between its neighbours.
//
// A short window can take a slow swing for a step. So each candidate must then also stand
// out from how the whole history varies, and the weakest go until all do.
func (c Counts) Steps(passes func(Step) bool) []Step {
	edges := append(c.edges([]int{0}, 0, len(c.All), passes), len(c.All))
	for len(edges) > 2 {
		known, steps, weakest := c.throughout(edges), make([]Step, len(edges)-2), -1
		for i := range steps {
			steps[i] = c.test(Split{edges[i], edges[i+1], edges[i+2]}, known)
			if !passes(steps[i]) && (weakest < 0 || steps[i].Z < steps[weakest].Z) {
				weakest = i
			}
		}
		if weakest < 0 {
			return steps
		}
		edges = slices.Delete(edges, weakest+1, weakest+2)
	}
	return nil
}

func (c Counts) edges(found []int, from, to int, passes func(Step) bool) []int {
	s, ok := c.strongest(from, to, passes)
	if !ok {
		return found
	}
	return c.edges(append(c.edges(found, from, s.At, passes), s.At), s.At, to, passes)
}

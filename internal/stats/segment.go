package stats

// minWindow is the fewest bins in which a step is sought, unless they are all there is.
const minWindow = 4 * MinRun

// Strongest returns the strongest step in the bins [from, to) that passes. Two steps can
// hide each other, as a regression and its rollback do, so it also looks in overlapping
// halves, quarters and so on. This is seeded binary segmentation.
func (c Counts) Strongest(from, to int, passes func(Step) bool) (best Step, found bool) {
	for size := to - from; size == to-from || size >= minWindow; size /= 2 {
		for start := from; ; start += size / 2 {
			start = min(start, to-size)
			if s := c.Locate(start, start+size); s.Z > 0 && passes(s) && (!found || s.Strength() > best.Strength()) {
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
func (c Counts) Steps(passes func(Step) bool) (steps []Step) {
	edges := append(c.edges([]int{0}, 0, len(c.All), passes), len(c.All))
	for i := 1; i+1 < len(edges); i++ {
		steps = append(steps, c.Test(Split{edges[i-1], edges[i], edges[i+1]}))
	}
	return steps
}

func (c Counts) edges(found []int, from, to int, passes func(Step) bool) []int {
	s, ok := c.Strongest(from, to, passes)
	if !ok {
		return found
	}
	return c.edges(append(c.edges(found, from, s.At, passes), s.At), s.At, to, passes)
}

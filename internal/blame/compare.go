package blame

import (
	"slices"
	"time"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/internal/stats"
)

// A Comparison asks which differences between two histories exceed noise.
type Comparison struct {
	Sides [2]*History // the base first
	// Totals are those of the sides, and Scale is what the base's is multiplied by to be compared.
	Totals [2]int64
	Scale  float64
	// ByShare says that only shares are compared, and not values.
	ByShare bool
	// Delta and Deltas are the differences of the total, and of each function that has a row.
	Delta  int64
	Deltas map[string]int64
}

// A Verdict answers a Comparison.
type Verdict struct {
	// FewProfiles says that there were too few to show how the program varies by itself.
	FewProfiles bool
	Total       bool // it differs by more than noise
	// Changed has the functions that do, and Causes those of them whose change is their own.
	Changed, Causes map[string]bool
}

// Judge marks the differences that exceed noise, and then the functions that caused them.
func (c *Comparison) Judge() Verdict {
	s := newShares(0, c.Sides[:]...)
	split := stats.Split{At: len(c.Sides[0].finish()), To: len(s.bins)}
	v := Verdict{FewProfiles: len(s.bins) < MinMoments, Changed: map[string]bool{}, Causes: map[string]bool{}}
	threshold, among := stats.Threshold(falseAlarms, 2*len(s.tested)+1), c.wholes(s, split)
	var totalZ float64
	if s.sampleWeight > 0 {
		totalZ = s.countsOf(s.totals, among, s.sampleWeight).Test(split).Z
	}
	v.Total = c.Delta != 0 && totalZ >= threshold
	z := map[callpath.FunctionID]float64{}
	for _, f := range s.tested {
		if c.Deltas[s.Names[f]] != 0 {
			z[f] = s.countsOf(s.values[f], among, s.sampleWeights[f]).Test(split).Z
			v.Changed[s.Names[f]] = z[f] >= threshold
			// A function that changed predicts that the total moved with it, so that needs only the evidence of a single test.
			if z[f] >= threshold && c.Delta != 0 && c.Delta > 0 == (c.Deltas[s.Names[f]] > 0) && totalZ >= stats.Threshold(falseAlarms, 1) {
				v.Total = true
			}
		}
	}
	s.excludeUnsampled()
	for range maxCauses {
		var significant []candidate
		for _, f := range s.tested {
			if step := s.counts(f).Test(split); step.Z >= threshold {
				significant = append(significant, candidate{f, step})
			}
		}
		if len(significant) == 0 {
			break
		}
		cause := s.attribute(strongest(significant))
		agrees := func(delta int64) bool { return delta != 0 && delta > 0 == cause.rose() }
		if name := s.Names[cause.function]; agrees(c.Deltas[name]) {
			v.Changed[name], v.Causes[name] = true, true
			// A cause predicts that its callers, its callees and the total moved with it. Those were not
			// searched for, so each needs only the evidence of a single test.
			follows := func(delta int64, z float64) bool { return agrees(delta) && z >= stats.Threshold(falseAlarms, 1) }
			v.Total = v.Total || follows(c.Delta, totalZ)
			for f, related := range s.overlaps.relatives(cause.function) {
				if related && follows(c.Deltas[s.Names[f]], z[callpath.FunctionID(f)]) {
					v.Changed[s.Names[f]] = true
				}
			}
		}
		s.exclude(cause.function)
	}
	return v
}

// wholes returns what the values of each bin are a share of. To test a rate, that is a whole which
// grows with the time profiled, and is so large that no function affects it.
func (c *Comparison) wholes(s *shares, split stats.Split) []float64 {
	if c.ByShare {
		return slices.Clone(s.totals)
	}
	among := slices.Concat(c.Sides[0].timeShares(c.Totals[0], 1), c.Sides[1].timeShares(c.Totals[1], c.Scale))
	factor := 1e4 * sum(s.totals) / min(sum(among[:split.At]), sum(among[split.At:]))
	for i := range among {
		among[i] *= factor
	}
	return among
}

// timeShares returns the part of the profiled time that lies in each bin, scaled to add up to size.
func (h *History) timeShares(total int64, size float64) []float64 {
	if h.averaged && total > 0 { // the bins add up what the total averages
		size *= h.total / float64(total)
	}
	bins, spacing := h.finish(), max(h.Duration()/float64(h.terms), 1)
	weights, undated := make([]float64, len(bins)), slices.ContainsFunc(bins, func(b *bin) bool { return b.duration <= 0 })
	for i, b := range bins {
		switch {
		case h.timestamped > 0 && h.summarised: // summaries make bins of any width
			weights[i] = float64(b.last.Sub(b.first)) + spacing
		case h.timestamped > 0:
			weights[i] = h.timeProfiledIn(b, spacing)
		case h.averaged || undated:
			weights[i] = float64(b.terms)
		default:
			weights[i] = b.duration
		}
	}
	factor := size / sum(weights)
	for i := range weights {
		weights[i] *= factor
	}
	return weights
}

// timeProfiledIn returns for how long sessions ran during a bin of timestamped samples. A run fills only a
// part of its first and its last, which would otherwise pass for lulls, and so for noise.
func (h *History) timeProfiledIn(b *bin, spacing float64) float64 {
	from, to := time.Unix(0, b.first.UnixNano()/h.width*h.width), time.Unix(0, b.last.UnixNano()/h.width*h.width).Add(time.Duration(h.width))
	var total float64
	for _, s := range h.Spans {
		if within := min(s.Last.Sub(from), to.Sub(from)) - max(s.First.Sub(from), 0); within >= 0 {
			total += float64(within)
		}
	}
	return max(total, b.duration) + spacing
}

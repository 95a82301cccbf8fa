package stats

import "math"

// A dispersion is how much more a level varies than it would for independent samples, and
// the degrees of freedom of that estimate.
type dispersion struct{ factor, degrees float64 }

// dispersionOf estimates the dispersion from the residuals of successive levels. It takes the larger of
// two estimates, by autocorrelation and by batch means. The variance of a bin is taken to be at least least.
func dispersionOf(least float64, levels ...residuals) dispersion {
	total := func(of func(residuals) float64) (sum float64) {
		for _, r := range levels {
			sum += of(r)
		}
		return sum
	}
	degrees, squares := total(residuals.degrees), total(func(r residuals) float64 { return r.squares(1) })
	if degrees == 0 || squares == 0 {
		return dispersion{1, degrees}
	}
	variance := squares / degrees
	if degrees < 2*(MinRun-1) { // too few to show anything more
		return dispersion{max(variance, least, 1), degrees}
	}

	// Neighbouring bins may be alike, which a first-order autoregression allows for. Each
	// level that is fitted biases the correlation downwards.
	fitted, correlation := float64(len(levels)), total(residuals.lagProducts)/squares
	correlation += (fitted*(1+correlation) + 2*correlation) / (degrees + fitted)
	correlation = min(max(correlation, 0), 0.95)
	inflation := (1 + correlation) / (1 - correlation)

	// Slower swings show in the means of batches.
	size := int(math.Sqrt(degrees))
	if batches := total(func(r residuals) float64 { return float64(max(len(r)/size-1, 0)) }); batches > 0 {
		inflation = max(inflation, total(func(r residuals) float64 { return r.squares(size) })/batches/variance)
	}
	return dispersion{max(max(variance, least)*inflation, 1), degrees / (2*inflation - 1)}
}

// around returns the dispersion on the two sides of a step.
func (c Counts) around(at Split, before, after count) dispersion {
	left, right := c.residuals(at.From, at.At), c.residuals(at.At, at.To)
	// The shorter side decides how well the step is known. A spike is a short, uneven side.
	weight := after.all / (before.all + after.all)
	return dispersionOf(weight*left.variance()+(1-weight)*right.variance(), left, right)
}

// throughout returns the dispersion of all the levels that some edges divide.
func (c Counts) throughout(edges []int) dispersion {
	levels := make([]residuals, len(edges)-1)
	for i := range levels {
		levels[i] = c.residuals(edges[i], edges[i+1])
	}
	return dispersionOf(0, levels...)
}

// residuals are the distances of bins from their level, in standard deviations of sampling.
type residuals []float64

// residuals returns none for a share of 0 or 1, which says nothing of how it varies.
func (c Counts) residuals(from, to int) residuals {
	r, share := make(residuals, 0, to-from), c.sum(from, to).share()
	for i := from; i < to; i++ {
		if variance := c.All[i] * share * (1 - share); variance > 0 {
			r = append(r, (c.Hits[i]-share*c.All[i])/math.Sqrt(variance))
		}
	}
	return r
}

func (r residuals) degrees() float64 { return float64(max(len(r)-1, 0)) }

func (r residuals) variance() float64 { return r.squares(1) / max(r.degrees(), 1) }

// squares returns the sum of squares of batches, scaled to that of single bins.
func (r residuals) squares(batch int) (total float64) {
	for ; len(r) >= batch; r = r[batch:] {
		var sum float64
		for _, v := range r[:batch] {
			sum += v
		}
		total += sum * sum / float64(batch)
	}
	return total
}

func (r residuals) lagProducts() (total float64) {
	for i := 1; i < len(r); i++ {
		total += r[i-1] * r[i]
	}
	return total
}

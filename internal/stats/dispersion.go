package stats

import "math"

// dispersion estimates how much more the difference of two levels varies than it would for
// independent samples, and the degrees of freedom of that estimate. It takes the worst of
// what each view of the residuals shows.
func (c Counts) dispersion(at Split, before, after count) (factor, degrees float64) {
	left, right := c.residuals(at.From, at.At, before.share()), c.residuals(at.At, at.To, after.share())
	degrees = left.degrees() + right.degrees()
	if degrees == 0 {
		return 1, 0
	}
	pooled := (left.squares(1) + right.squares(1)) / degrees
	if pooled == 0 {
		return 1, degrees
	}

	// The shorter side decides how well the step is known. A spike is a short, uneven side.
	weight := after.all / (before.all + after.all)
	factor = max(pooled, weight*left.variance()+(1-weight)*right.variance())

	// Neighbouring bins may be alike, which a first-order autoregression allows for. The
	// second term removes the bias that fitting two levels gives the correlation.
	correlation := (left.lagProducts() + right.lagProducts()) / (pooled * degrees)
	correlation = min(max(correlation+(2+4*correlation)/(degrees+2), 0), 0.95)
	inflation := (1 + correlation) / (1 - correlation)
	if degrees < 2*(MinRun-1) { // too few to tell
		inflation = 1
	}

	// Slower swings show in the means of batches.
	size := int(math.Sqrt(degrees))
	if batches := max(len(left)/size-1, 0) + max(len(right)/size-1, 0); batches > 0 {
		inflation = max(inflation, (left.squares(size)+right.squares(size))/float64(batches)/pooled)
	}
	return max(factor*inflation, 1), degrees / inflation
}

// residuals are the distances of bins from their level, in standard deviations of sampling.
type residuals []float64

// residuals returns none for a share of 0 or 1, which says nothing of how it varies.
func (c Counts) residuals(from, to int, share float64) residuals {
	r := make(residuals, 0, to-from)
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

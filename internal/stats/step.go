// Package stats tells a step in a sampled share from noise.
//
// Samples are counts, so the test is the binomial likelihood ratio. They are not
// independent, though: a garbage collection or a batch of work brings many alike. So the
// ratio is divided by the dispersion that the data shows on either side of the step.
package stats

import (
	"cmp"
	"math"
)

const (
	// MinRun is the fewest bins that make a level, rather than a spike.
	MinRun = 5

	// machineNoise is how much a share differs between two runs of the same code, as a standard deviation
	// in log odds. The machine causes it, by its load or its caches, so more samples do not average it away.
	machineNoise = 0.04

	// priorDegrees is added to the degrees of freedom where the data varies no more than independent
	// samples would, and less of it where it varies more. Without it, two single profiles could not be compared.
	priorDegrees = 10
)

// Counts has, for each bin of time, the samples of one function and the samples of all.
// They need not be whole numbers.
type Counts struct {
	Hits, All []float64
	// LastRun, if set, takes the place of MinRun for the level that the bins end with.
	LastRun int
}

// A Split divides the bins [From, To) into those before At and the rest.
type Split struct{ From, At, To int }

// A Step is the evidence that a share differs across a Split.
type Step struct {
	Split
	Before, After float64 // shares

	// Deviance is twice the log likelihood ratio, for independent samples.
	Deviance float64
	// Dispersion is the factor, at least 1, by which the data varies more than those would.
	Dispersion float64
	// T is the size of the step in standard errors, which allow for Dispersion and machine noise.
	T float64
	// Z is the evidence in standard normal deviations. It is less than T where Dispersion is uncertain.
	Z float64
}

// Strength ranks significant steps, whose Z levels off.
func (s Step) Strength() float64 { return s.Deviance / s.Dispersion }

// P returns the two-sided p-value of a single test.
func (s Step) P() float64 { return math.Erfc(s.Z / math.Sqrt2) }

// Threshold returns the Z that keeps the chance of any false alarm among so many tests
// below alpha, by Bonferroni's bound.
func Threshold(alpha float64, tests int) float64 {
	return math.Sqrt2 * math.Erfcinv(alpha/float64(max(tests, 1)))
}

type count struct{ hits, all float64 }

func (c count) share() float64 {
	if c.all <= 0 {
		return 0
	}
	return min(max(c.hits/c.all, 0), 1)
}

// logOdds adds half a sample, so that it is finite for a function that was absent.
func (c count) logOdds() float64 { return math.Log((c.hits + 0.5) / (max(c.all-c.hits, 0) + 0.5)) }

func (c Counts) sum(from, to int) (total count) {
	for i := from; i < to; i++ {
		total.hits, total.all = total.hits+c.Hits[i], total.all+c.All[i]
	}
	return total
}

func deviance(a, b count) float64 {
	pooled := count{a.hits + b.hits, a.all + b.all}.share()
	term := func(seen, expected float64) float64 {
		if seen <= 0 || expected <= 0 {
			return 0
		}
		return seen * math.Log(seen/expected)
	}
	side := func(c count) float64 { return term(c.hits, c.all*pooled) + term(c.all-c.hits, c.all*(1-pooled)) }
	return max(2*(side(a)+side(b)), 0)
}

// Test weighs the evidence for a step at one place.
func (c Counts) Test(at Split) Step { return c.test(at, dispersion{}) }

// test is Test where a longer history has shown some dispersion already.
func (c Counts) test(at Split, known dispersion) Step {
	before, after := c.sum(at.From, at.At), c.sum(at.At, at.To)
	s := Step{Split: at, Before: before.share(), After: after.share(), Deviance: deviance(before, after), Dispersion: 1}
	if s.Deviance < 1 || before.all <= 0 || after.all <= 0 {
		return s
	}
	local := c.around(at, before, after)
	s.Dispersion = max(local.factor, known.factor)
	size := after.logOdds() - before.logOdds()
	tSquared := 1 / (s.Dispersion/s.Deviance + machineNoise*machineNoise/(size*size))
	s.T = math.Sqrt(tSquared)

	// Wallace's approximation turns Student's t into a normal deviate.
	degrees := cmp.Or(known.degrees, local.degrees) + priorDegrees/s.Dispersion
	s.Z = math.Sqrt(degrees*math.Log1p(tSquared/degrees)) * (8*degrees + 1) / (8*degrees + 3)
	return s
}

// locate returns the likeliest step in the bins [from, to). Its Z is 0 if there is clearly none.
func (c Counts) locate(from, to int) Step {
	const hopeless = 12 // a chi-square that no threshold is below; it saves the logarithms
	whole, before := c.sum(from, to), c.sum(from, min(from+MinRun-1, to))
	p, best, most := whole.share(), 0, 0.0
	latest := to - MinRun
	if to == len(c.All) && c.LastRun > 0 {
		latest = to - c.LastRun
	}
	for at := from + MinRun; at <= latest; at++ {
		before = count{before.hits + c.Hits[at-1], before.all + c.All[at-1]}
		after, excess := count{whole.hits - before.hits, whole.all - before.all}, before.hits-p*before.all
		if excess*excess*whole.all <= hopeless*p*(1-p)*before.all*after.all {
			continue
		}
		if d := deviance(before, after); d > most {
			best, most = at, d
		}
	}
	if most == 0 {
		return Step{Dispersion: 1}
	}
	return c.Test(Split{from, best, to})
}

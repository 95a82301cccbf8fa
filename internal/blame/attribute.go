package blame

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/internal/owncode"
	"github.com/profstore/profstore/internal/stats"
)

// A candidate is a function with the evidence that its share stepped.
type candidate struct {
	function callpath.FunctionID
	stats.Step
}

func (s candidate) rose() bool { return s.After > s.Before }

// attribute picks the function likeliest to have caused a step that was observed in some function.
//
// When one function gets slower, its callers and callees step too, but less clearly: a caller's step is
// diluted by its other work, and a callee has only a part of the samples. So the cause is the
// function with the highest deviance.
func (s *shares) attribute(observed candidate) candidate {
	var candidates []candidate
	sharesSamples := s.overlaps.within(observed.function)
	for _, f := range s.tested {
		// A function that varies wildly can have a high deviance by chance. So it must stand out
		// from its own noise nearly as well as the observed one, or share most of its samples with it.
		// Z alone would not do: in a short history it also says how little is known of that noise.
		step := s.counts(f).Test(observed.Split)
		if step.Z >= 0.75*observed.Z || step.T >= 0.75*observed.T || sharesSamples[f] {
			candidates = append(candidates, candidate{f, step})
		}
	}
	// A deviance counts samples, whose weights differ between functions. This puts all in one unit.
	evidence := func(c candidate) float64 { return c.Deviance * s.sampleWeights[c.function] }
	keepNearBest := func(deviance, share float64) {
		best := slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Compare(evidence(a), evidence(b)) })
		least := evidence(best) - max(deviance*best.Dispersion*s.sampleWeights[best.function], share*evidence(best))
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return evidence(c) < least })
	}

	// Break near ties (odds within about 50 to 1) by what is plausible. "This rose" and "all the rest
	// fell" give the same shares, so prefer the direction in which the total moved.
	keepNearBest(8, 0.05)
	rose := s.meanTotal(observed.At, observed.To) > 0.9*s.meanTotal(observed.From, observed.At)
	candidates = prefer(candidates, func(c candidate) bool { return c.rose() == rose })
	candidates = prefer(candidates, func(c candidate) bool { return isOwnAndNamed(s.Names[c.function]) })

	// Of those that the data cannot tell apart, the innermost says the most.
	keepNearBest(3, 0.02)
	depths := s.overlaps.depths()
	return slices.MaxFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(depths[a.function], depths[b.function]), cmp.Compare(evidence(a), evidence(b)), cmp.Compare(s.Names[b.function], s.Names[a.function]))
	})
}

// prefer keeps the candidates that are wanted, if there are any.
func prefer(all []candidate, wanted func(candidate) bool) []candidate {
	if !slices.ContainsFunc(all, wanted) {
		return all
	}
	return slices.DeleteFunc(all, func(c candidate) bool { return !wanted(c) })
}

// goClosure matches the names that Go gives to functions that have none.
var goClosure = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.(func|gowrap|deferwrap)\d|-range\d`) })

// isOwnAndNamed is false for a standard library's function and for a closure. The function that calls
// one of those is likelier to have changed.
func isOwnAndNamed(function string) bool {
	return !owncode.IsStandard(function) && !goClosure().MatchString(function)
}

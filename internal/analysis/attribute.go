package analysis

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"github.com/profstore/profstore/internal/stats"
)

// A suspect is a function with the evidence that its share stepped.
type suspect struct {
	function functionID
	stats.Step
}

func (s suspect) rose() bool { return s.After > s.Before }

// blame returns the function that best explains the step that one has shown.
//
// If one function's samples were multiplied and nothing else happened, the likelihood of
// all the data is highest for that function, and is measured by its own deviance. A caller's
// is diluted by its other work, and a callee's lacks a part of the evidence.
func (s *shares) blame(witness suspect) suspect {
	var suspects []suspect
	alike := s.within(witness.function)
	for _, f := range s.tested {
		// One that varies wildly can have a high deviance by chance, unless its samples are
		// mostly the witness's own.
		if step := s.counts(f).Test(witness.Split); step.Z >= 0.75*witness.Z || alike[f] {
			suspects = append(suspects, suspect{f, step})
		}
	}
	// Deviances compare only in the same samples, and functions may differ in their quanta.
	evidence := func(c suspect) float64 { return c.Deviance * s.quanta[c.function] }
	closeToBest := func(deviance, share float64) {
		best := slices.MaxFunc(suspects, func(a, b suspect) int { return cmp.Compare(evidence(a), evidence(b)) })
		least := evidence(best) - max(deviance*best.Dispersion*s.quanta[best.function], share*evidence(best))
		suspects = slices.DeleteFunc(suspects, func(c suspect) bool { return evidence(c) < least })
	}

	// Among those within odds of about 50 to 1, what is known beforehand decides. "This
	// rose" and "all the rest fell" give the same shares, but not the same total.
	closeToBest(8, 0.05)
	rose := s.pace(witness.At, witness.To) > 0.9*s.pace(witness.From, witness.At)
	suspects = prefer(suspects, func(c suspect) bool { return c.rose() == rose })
	suspects = prefer(suspects, func(c suspect) bool { return isOwnAndNamed(s.names[c.function]) })

	// Of those that the data cannot tell apart, the innermost says the most.
	closeToBest(3, 0.02)
	depths := s.depths()
	return slices.MaxFunc(suspects, func(a, b suspect) int {
		return cmp.Or(cmp.Compare(depths[a.function], depths[b.function]), cmp.Compare(evidence(a), evidence(b)), cmp.Compare(s.names[b.function], s.names[a.function]))
	})
}

// prefer keeps the suspects that are wanted, if there are any.
func prefer(all []suspect, wanted func(suspect) bool) []suspect {
	if !slices.ContainsFunc(all, wanted) {
		return all
	}
	return slices.DeleteFunc(all, func(c suspect) bool { return !wanted(c) })
}

// goClosure matches the names that Go gives to functions that have none.
var goClosure = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.(func|gowrap|deferwrap)\d|-range\d`) })

// isOwnAndNamed is false for a standard library's function and for a closure. The function that calls
// one of those is likelier to have changed.
func isOwnAndNamed(function string) bool {
	return !IsStandard(function) && !goClosure().MatchString(function)
}

// depths returns how deep each function's outermost call is, on average over its samples.
func (s *shares) depths() []float64 {
	depths, weights, outermost := make([]float64, len(s.names)), make([]float64, len(s.names)), make([]int, len(s.names))
	for id, v := range s.byPath {
		if v == 0 || s.excluded[id] {
			continue
		}
		height := 0
		for at := pathID(id); at != 0; at, height = s.steps[at].caller, height+1 {
			outermost[s.steps[at].function] = height
		}
		s.eachFunction(pathID(id), func(f functionID) {
			depths[f], weights[f] = depths[f]+v*float64(height-outermost[f]), weights[f]+v
		})
	}
	for f := range depths {
		depths[f] /= max(weights[f], 1)
	}
	return depths
}

// within marks the functions most of whose samples pass through f.
func (s *shares) within(f functionID) []bool {
	through, balance := s.through(f, nil), make([]float64, len(s.names))
	for id, v := range s.byPath {
		if !through[id] {
			v = -v
		}
		if v != 0 && !s.excluded[id] {
			s.eachFunction(pathID(id), func(other functionID) { balance[other] += v })
		}
	}
	marks := make([]bool, len(balance))
	for other, v := range balance {
		marks[other] = v > 0
	}
	return marks
}

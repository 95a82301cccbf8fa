package blame

import (
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/stats"
)

// minSamples is the fewest samples with which a function is tested. Fewer could show nothing,
// and would only raise the threshold for the others.
const minSamples = 12

// shares has the total value of each function in each bin.
type shares struct {
	*callpath.Table
	overlaps      overlaps
	bins          []*bin
	tested        []callpath.FunctionID
	values        [][]float64 // by function, then by bin; nil if it is not tested
	sampleWeights []float64   // by function: the value of one of its samples
	totals        []float64   // by bin
	sampleWeight  float64     // of the totals

	scratch stats.Counts // for counts
}

// overlaps says which functions have samples in common. Its lists are by function.
type overlaps interface {
	// within marks the functions most of whose samples pass through f.
	within(f callpath.FunctionID) []bool
	// relatives marks those too through which most of f's pass.
	relatives(f callpath.FunctionID) []bool
	// depths says how far from the root each function is called.
	depths() []float64
	// subtract takes the samples that pass through f out of all values.
	subtract(f callpath.FunctionID)
}

// newShares tabulates the functions that have at least a share of some histories together.
func newShares(least float64, histories ...*History) *shares {
	s, repeats := &shares{Table: histories[0].stacks.Table}, 0.0
	for _, h := range histories {
		s.bins, repeats = append(s.bins, h.finish()...), max(repeats, h.repeats())
	}
	s.values, s.sampleWeights, s.totals = make([][]float64, len(s.Names)), make([]float64, len(s.Names)), make([]float64, len(s.bins))
	s.scratch = stats.Counts{Hits: make([]float64, len(s.bins)), All: make([]float64, len(s.bins))}

	whole, byFunction, byPath := s.addUp()
	s.sampleWeight = repeats * whole.variance / max(whole.value, 1)
	for f, m := range byFunction {
		if m.variance *= repeats; m.value > 0 && m.value*m.value >= minSamples*m.variance && m.value >= least*whole.value && !isScheduling(s.Names[f]) {
			s.tested, s.values[f], s.sampleWeights[f] = append(s.tested, callpath.FunctionID(f)), make([]float64, len(s.bins)), m.variance/m.value
		}
	}
	s.tabulate(1, func(callpath.ID) bool { return true })
	if slices.ContainsFunc(s.bins, (*bin).isSummarised) {
		s.tabulateSummaries()
		s.overlaps = newCallGraph(s, histories)
	} else {
		s.overlaps = &exactOverlaps{s, byPath, make([]bool, len(byPath))}
	}
	return s
}

// addUp returns the sums of all bins.
func (s *shares) addUp() (whole moments, byFunction, byPath []moments) {
	byPath, byFunction = make([]moments, len(s.Steps)), make([]moments, len(s.Names))
	for _, b := range s.bins {
		for _, c := range b.cells {
			byPath[c.path].add(float64(c.value), float64(c.variance))
		}
		whole.add(b.summary.value, b.summary.variance)
		sampleWeight := b.summary.variance / max(b.summary.value, 1)
		for f, v := range b.functions {
			byFunction[f].add(float64(v), float64(v)*min(float64(v), sampleWeight))
		}
	}
	for id, m := range byPath {
		if whole.add(m.value, m.variance); m.value > 0 {
			s.EachFunction(callpath.ID(id), func(f callpath.FunctionID) { byFunction[f].add(m.value, m.variance) })
		}
	}
	return whole, byFunction, byPath
}

// isScheduling reports whether a frame of Go's runtime says how work was scheduled, and not
// what it was. Its share follows the load on the machine. The work is tested in its caller.
func isScheduling(function string) bool {
	return strings.HasPrefix(function, "runtime.asyncPreempt") || strings.HasPrefix(function, "runtime.gcDrainMarkWorker")
}

func (s *shares) tabulate(sign float64, wanted func(callpath.ID) bool) {
	for i, b := range s.bins {
		for _, c := range b.cells {
			if !wanted(c.path) {
				continue
			}
			v := sign * float64(c.value)
			s.totals[i] = max(s.totals[i]+v, 0)
			s.EachFunction(c.path, func(f callpath.FunctionID) {
				if row := s.values[f]; row != nil {
					row[i] = max(row[i]+v, 0)
				}
			})
		}
	}
}

func (s *shares) tabulateSummaries() {
	for i, b := range s.bins {
		s.totals[i] += b.summary.value
		for f, v := range b.functions {
			if row := s.values[f]; row != nil {
				row[i] += min(float64(v), b.summary.value)
			}
		}
	}
}

// exclude takes out every sample that passes through f. What f's change did to its callers,
// to its callees and to the shares of all the rest goes with them.
func (s *shares) exclude(f callpath.FunctionID) {
	s.overlaps.subtract(f)
	s.tested = slices.DeleteFunc(s.tested, func(other callpath.FunctionID) bool { return other == f })
}

// excludeUnsampled takes out the time that no sample saw. It is no function's, and has a larger share of a
// lighter load, so it would make traffic look like a cause.
func (s *shares) excludeUnsampled() {
	if i := slices.IndexFunc(s.tested, func(f callpath.FunctionID) bool { return s.Names[f] == conventions.NotSampled }); i >= 0 {
		s.exclude(s.tested[i])
	}
}

// counts returns a function's share of each bin, in samples. It is valid until the next call.
func (s *shares) counts(f callpath.FunctionID) stats.Counts {
	return s.countsOf(s.values[f], s.totals, s.sampleWeights[f])
}

func (s *shares) countsOf(values, among []float64, sampleWeight float64) stats.Counts {
	for i := range values {
		s.scratch.Hits[i], s.scratch.All[i] = values[i]/sampleWeight, among[i]/sampleWeight
	}
	return s.scratch
}

// original returns a function's share of some bins, with nothing excluded.
func (s *shares) original(f callpath.FunctionID, from, to int) (share float64) {
	through := s.Through(f, nil)
	var all float64
	for _, b := range s.bins[from:to] {
		for _, c := range b.cells {
			if all += float64(c.value); through[c.path] {
				share += float64(c.value)
			}
		}
		if all += b.summary.value; int(f) < len(b.functions) {
			share += min(float64(b.functions[f]), b.summary.value)
		}
	}
	return share / max(all, 1)
}

// meanTotal returns the mean total of a term in some bins.
func (s *shares) meanTotal(from, to int) float64 {
	var terms int
	for _, b := range s.bins[from:to] {
		terms += b.terms
	}
	return sum(s.totals[from:to]) / float64(terms)
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

package analysis

import (
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/stats"
)

// minSamples is the fewest samples with which a function is tested. Fewer could show nothing,
// and would only raise the threshold for the others.
const minSamples = 12

// shares has the total value of each function in each bin.
type shares struct {
	*paths
	bins          []*bin
	tested        []functionID
	values        [][]float64 // by function, then by bin; nil if it is not tested
	sampleWeights []float64   // by function: the value of one of its samples
	totals        []float64   // by bin
	sampleWeight  float64     // of the totals

	byPath   []float64    // over all bins
	excluded []bool       // by path
	scratch  stats.Counts // for counts
}

// newShares tabulates the functions that have at least a share of all the bins together.
func newShares(p *paths, bins []*bin, repeats, least float64) *shares {
	s := &shares{
		paths: p, bins: bins, values: make([][]float64, len(p.names)), sampleWeights: make([]float64, len(p.names)),
		totals: make([]float64, len(bins)), excluded: make([]bool, len(p.steps)),
		scratch: stats.Counts{Hits: make([]float64, len(bins)), All: make([]float64, len(bins))},
	}
	type moments struct{ value, variance float64 }
	var whole moments
	byPath, byFunction := make([]moments, len(p.steps)), make([]moments, len(p.names))
	add := func(to *moments, value, variance float64) { *to = moments{to.value + value, to.variance + variance} }
	for _, b := range bins {
		for _, c := range b.cells {
			add(&byPath[c.path], float64(c.value), float64(c.variance)*repeats)
		}
	}
	for id, m := range byPath {
		s.byPath = append(s.byPath, m.value)
		if add(&whole, m.value, m.variance); m.value > 0 {
			p.eachFunction(pathID(id), func(f functionID) { add(&byFunction[f], m.value, m.variance) })
		}
	}
	s.sampleWeight = whole.variance / max(whole.value, 1)
	for f, m := range byFunction {
		if m.value > 0 && m.value*m.value >= minSamples*m.variance && m.value >= least*whole.value && !isScheduling(p.names[f]) {
			s.tested, s.values[f], s.sampleWeights[f] = append(s.tested, functionID(f)), make([]float64, len(bins)), m.variance/m.value
		}
	}
	s.tabulate(1, func(pathID) bool { return true })
	return s
}

// isScheduling reports whether a frame of Go's runtime says how work was scheduled, and not
// what it was. Its share follows the load on the machine. The work is tested in its caller.
func isScheduling(function string) bool {
	return strings.HasPrefix(function, "runtime.asyncPreempt") || strings.HasPrefix(function, "runtime.gcDrainMarkWorker")
}

func (s *shares) tabulate(sign float64, wanted func(pathID) bool) {
	for i, b := range s.bins {
		for _, c := range b.cells {
			if !wanted(c.path) {
				continue
			}
			v := sign * float64(c.value)
			s.totals[i] = max(s.totals[i]+v, 0)
			s.eachFunction(c.path, func(f functionID) {
				if row := s.values[f]; row != nil {
					row[i] = max(row[i]+v, 0)
				}
			})
		}
	}
}

// exclude takes out every sample that passes through f. What f's change did to its callers,
// to its callees and to the shares of all the rest goes with them.
func (s *shares) exclude(f functionID) {
	through := s.through(f, nil)
	s.tabulate(-1, func(id pathID) bool { return through[id] && !s.excluded[id] })
	for id, is := range through {
		s.excluded[id] = s.excluded[id] || is
	}
	s.tested = slices.DeleteFunc(s.tested, func(other functionID) bool { return other == f })
}

// counts returns a function's share of each bin, in samples. It is valid until the next call.
func (s *shares) counts(f functionID) stats.Counts {
	return s.countsOf(s.values[f], s.totals, s.sampleWeights[f])
}

func (s *shares) countsOf(values, among []float64, sampleWeight float64) stats.Counts {
	for i := range values {
		s.scratch.Hits[i], s.scratch.All[i] = values[i]/sampleWeight, among[i]/sampleWeight
	}
	return s.scratch
}

// original returns a function's share of some bins, with nothing excluded.
func (s *shares) original(f functionID, from, to int) (share float64) {
	through := s.through(f, nil)
	var all float64
	for _, b := range s.bins[from:to] {
		for _, c := range b.cells {
			if all += float64(c.value); through[c.path] {
				share += float64(c.value)
			}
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

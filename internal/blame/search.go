package blame

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/stats"
	"github.com/profstore/profstore/store"
)

// MinMoments is the fewest profiles, at different times, in which a step can be found.
const MinMoments = 2 * stats.MinRun

// A Step is a change in the share of the samples that pass through a function.
type Step struct {
	Function      string
	Before, After float64 // from 0 to 1
	P             float64 // the chance of such evidence anywhere in the search, had nothing changed
	Strength      float64 // for ranking

	At               time.Time
	Earliest, Latest time.Time       // that it may really have been
	Session          store.SessionID // of the first term after it
	// Width is the time that the summaries beside it pool, or 0 if there are none.
	Width time.Duration
}

// A Scope says how much there was to search.
type Scope struct {
	First, Last time.Time
	Moments     int // profiles, or stretches of time where there are many
	Functions   int // with enough samples to test
	// BlindUntil is set if summaries are so wide that the first level alone takes over a tenth of the history.
	BlindUntil time.Time
}

// FindSteps returns the steps of at least minChange, which is a share. The threshold allows for so
// many histories being searched.
func FindSteps(ctx context.Context, h *History, minChange float64, histories int) (steps []Step, _ Scope) {
	bins := h.finish()
	if len(bins) == 0 {
		return nil, Scope{}
	}
	lastRun := h.lastRun()
	s := search{shares: newShares(minChange*float64(lastRun)/float64(len(bins)), h), minChange: minChange}
	s.scratch.LastRun = lastRun
	s.excludeUnsampled()
	s.tests = histories * len(s.tested) * len(bins)
	scope := Scope{First: bins[0].first, Last: bins[len(bins)-1].last, Moments: len(bins), Functions: len(s.tested)}
	if len(bins) > stats.MinRun && bins[0].isSummarised() {
		if earliest := bins[stats.MinRun].first; earliest.Sub(scope.First) > scope.Last.Sub(scope.First)/10 {
			scope.BlindUntil = earliest
		}
	}
	for _, found := range s.run(ctx) {
		steps = append(steps, s.describe(found))
	}
	return steps, scope
}

// lastRun returns the fewest bins that can be the last level. Summaries may be wide, and a recent step
// must not go unseen until there are several after it. So the level needs only as much of the history as it
// would in the finest bins.
func (h *History) lastRun() (run int) {
	terms := 0
	for _, b := range slices.Backward(h.finish()) {
		if run, terms = run+1, terms+b.terms; run == stats.MinRun || h.summarised && terms >= stats.MinRun*max(h.terms/maxBins, 1) {
			break
		}
	}
	return run
}

// A search looks for steps in the history of one name.
type search struct {
	*shares
	minChange float64
	tests     int // every function at every moment
}

// run takes the strongest step, finds the function that caused it and that function's other
// steps, takes its samples out, and starts again.
func (s *search) run(ctx context.Context) (found []candidate) {
	threshold := stats.Threshold(falseAlarms, s.tests)
	passes := func(step stats.Step) bool {
		return step.Z >= threshold && math.Abs(step.After-step.Before) >= s.minChange
	}
	for causes := 0; causes < maxCauses && ctx.Err() == nil; causes++ {
		var significant []candidate
		for _, f := range s.tested {
			for _, step := range s.counts(f).Steps(passes) {
				significant = append(significant, candidate{f, step})
			}
		}
		if len(significant) == 0 {
			break
		}
		observed := strongest(significant)
		cause := s.attribute(observed)
		steps := s.stepsOf(cause, observed, passes)
		found = append(found, steps...)
		for _, step := range steps {
			s.exclude(step.function)
		}
	}
	return slices.DeleteFunc(found, func(c candidate) bool {
		// Among what is left after exclusions, a small change looks larger than it is.
		return math.Abs(s.original(c.function, c.At, c.To)-s.original(c.function, c.From, c.At)) < s.minChange/2
	})
}

func strongest(all []candidate) candidate {
	return slices.MaxFunc(all, func(a, b candidate) int { return cmp.Compare(a.Strength(), b.Strength()) })
}

// stepsOf returns all the steps in the share of a cause, before its samples are taken out. Each is
// attributed anew, since it may come from a callee, or from a larger function that pushed all other shares aside.
func (s *search) stepsOf(cause, observed candidate, passes func(stats.Step) bool) (steps []candidate) {
	own := false
	for _, step := range s.counts(cause.function).Steps(passes) {
		attributed := s.attribute(candidate{cause.function, step})
		own = own || max(step.At-observed.At, observed.At-step.At) < stats.MinRun
		if attributed.Z = max(attributed.Z, step.Z); s.overlaps.within(cause.function)[attributed.function] {
			steps = append(steps, attributed)
		}
	}
	if !own || len(steps) == 0 {
		cause.Z = max(cause.Z, observed.Z)
		steps = append(steps, cause)
	}
	return steps
}

func (s *search) describe(found candidate) Step {
	before, first := s.bins[found.At-1], s.bins[found.At]
	step := Step{
		Function: s.Names[found.function], P: min(found.P()*float64(s.tests), 1), Strength: found.Strength(),
		Before: s.original(found.function, found.From, found.At), After: s.original(found.function, found.At, found.To),
		At: first.first, Session: first.session,
	}
	const doubt = 2 // bins by which a step may be misdated, either way
	step.Earliest, step.Latest = s.bins[found.At-doubt].first, s.bins[min(found.At+doubt, len(s.bins)-1)].first
	if before.isSummarised() || first.isSummarised() { // which have enough samples to leave less doubt
		step.Earliest, step.Latest = before.first.Add(1), first.last
		step.Width = max(first.first.Sub(before.first), first.last.Sub(first.first))
	}
	return step
}

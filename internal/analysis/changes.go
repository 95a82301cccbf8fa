package analysis

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/stats"
	"github.com/profstore/profstore/store"
)

const (
	// falseAlarms is the nominal chance that a test of all functions finds anything in data
	// in which nothing changed. Simulated data, with its heavy tails, gives up to twice that.
	falseAlarms = 0.01

	// maxCauses bounds the work when a program was replaced by another.
	maxCauses = 30

	// DefaultMinChange is the least change of a share that is usually worth a look.
	DefaultMinChange = 0.005
	// MinMoments is the fewest profiles, at different times, in which a step can be found.
	MinMoments = 2 * stats.MinRun
)

// Changes are the steps that functions' shares took, the most significant first.
type Changes struct {
	Measure
	Found    []Change
	Examined []Examined
}

// Examined says how much there was of one name. Each name is searched on its own.
type Examined struct {
	Name        string
	First, Last time.Time
	Moments     int // profiles, or stretches of time where there are many
	Functions   int // with enough samples to test
}

// A Change is a step in the share of the samples that pass through a function.
type Change struct {
	Function string    `json:"function"`
	At       time.Time `json:"at"`
	Before   float64   `json:"before"` // from 0 to 1
	After    float64   `json:"after"`
	// P is the chance of such evidence anywhere in the search, had nothing changed.
	P float64 `json:"p"`

	// The session that began there if Began is set, or else the one that was running.
	Session   store.SessionID   `json:"session"`
	Name      string            `json:"name"`
	Labels    map[string]string `json:"labels"`
	NewLabels map[string]string `json:"new_labels"`
	Began     bool              `json:"began"`
	Restart   bool              `json:"restart"` // its process restarted there

	strength float64
}

// NewChanges searches for steps of at least minChange, which is a share.
func NewChanges(ctx context.Context, src Source, minChange float64) (*Changes, error) {
	sessions, err := src.sessions(ctx)
	if err != nil {
		return nil, err
	}
	c := &Changes{Found: []Change{}}
	all, histories := newRuns(sessions), map[string]*history{}
	partial := src.terms(ctx, func(t *store.Term) error {
		name := all.session(t.Session).Name
		if histories[name] == nil {
			histories[name] = newHistory(newStackReader(newPathsWithoutLines(), src.Filter))
		}
		all.note(t)
		histories[name].add(t)
		return nil
	})
	if Failed(partial) {
		return nil, partial
	}
	starts := all.starts()
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		h := histories[name]
		bins := h.finish()
		s := newShares(h.stacks.paths, bins, h.repeats(), minChange*stats.MinRun/float64(len(bins)))
		c.Measure, c.Examined = h.Measure, append(c.Examined, Examined{name, bins[0].first, bins[len(bins)-1].first, len(bins), len(s.tested)})
		search := search{shares: s, minChange: minChange, tests: len(histories) * len(s.tested) * len(bins)}
		for _, found := range search.run(ctx) {
			c.Found = append(c.Found, search.describe(found, all, starts))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(c.Found, func(a, b Change) int { return cmp.Compare(b.strength, a.strength) })
	return c, partial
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
		if attributed.Z = max(attributed.Z, step.Z); s.within(cause.function)[attributed.function] {
			steps = append(steps, attributed)
		}
	}
	if !own || len(steps) == 0 {
		cause.Z = max(cause.Z, observed.Z)
		steps = append(steps, cause)
	}
	return steps
}

// describe puts a step in users' terms, with the run that began at about its time.
func (s *search) describe(found candidate, all *runs, starts []Start) Change {
	first := s.bins[found.At]
	session := all.session(first.session)
	c := Change{
		Function: s.names[found.function], At: first.first.UTC(),
		Before: s.original(found.function, found.From, found.At), After: s.original(found.function, found.At, found.To),
		P: min(found.P()*float64(s.tests), 1), strength: found.Strength(),
		Session: session.ID, Name: session.Name, Labels: labelsOf(session), NewLabels: map[string]string{},
	}
	const doubt = 2 // bins by which a step may be misdated, either way
	from, to := s.bins[found.At-doubt].first, s.bins[found.At+doubt].first
	near := slices.DeleteFunc(slices.Clone(starts), func(start Start) bool {
		return start.Name != c.Name || start.At.Before(from) || start.At.After(to)
	})
	if len(near) == 0 {
		return c
	}
	start := slices.MinFunc(near, func(a, b Start) int {
		return cmp.Or(cmp.Compare(min(len(b.NewLabels), 1), min(len(a.NewLabels), 1)), cmp.Compare(a.At.Sub(c.At).Abs(), b.At.Sub(c.At).Abs()))
	})
	c.At, c.Session, c.Labels, c.NewLabels, c.Began, c.Restart = start.At, start.Session, start.Labels, start.NewLabels, !start.Restart, start.Restart
	return c
}

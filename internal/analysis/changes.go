package analysis

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/blame"
	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

// DefaultMinChange is the least change of a share that is usually worth a look.
const DefaultMinChange = 0.005

// MinMoments is the fewest profiles, at different times, in which a step can be found.
const MinMoments = blame.MinMoments

// Changes are the steps that functions' shares took, the most significant first.
type Changes struct {
	Measure
	Found    []Change
	Examined []Examined
}

// Examined says how much there was of one name. Each name is searched on its own.
type Examined struct {
	Name string
	blame.Scope
	// Skipped says that some of its data was left out, because other data of that time is missing.
	Skipped bool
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

	// Width is set if the step was found in summaries, and is the time that they pool there.
	Width time.Duration `json:"summary_width_ns,omitempty"`

	strength float64
}

// maxSearches bounds the histories that are in memory at once.
const maxSearches = 4

// NewChanges searches for steps of at least minChange, which is a share. It keeps out of the gaps of the
// source's basis, and reads only a few names at a time.
func NewChanges(ctx context.Context, src Source, basis Basis, minChange float64) (*Changes, error) {
	src, err := src.WithLastResolved(ctx)
	if err != nil {
		return nil, err
	}
	kind, valueType := src.ShownType(ctx)
	if kind == "" {
		return nil, src.terms(ctx, func(*store.Term) error { return nil }) // which says why
	}
	src.Query.Kind, src.Query.Type = kind, valueType.String()
	sessions, err := src.matching(ctx)
	if err != nil {
		return nil, err
	}
	byName := map[string][]*store.SessionInfo{}
	for _, s := range sessions {
		byName[s.Name] = append(byName[s.Name], s)
	}
	searches := make([]nameSearch, len(byName))
	var running sync.WaitGroup
	turns := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxSearches))
	for i, name := range slices.Sorted(maps.Keys(byName)) {
		search := &searches[i]
		*search = nameSearch{sessions: byName[name], names: len(byName), minChange: minChange, examined: Examined{Name: name}}
		turns <- struct{}{}
		running.Go(func() {
			search.err = search.run(ctx, src, basis.of(name))
			<-turns
		})
	}
	running.Wait()
	c, read := &Changes{Measure: MeasureOf(kind, valueType), Found: []Change{}}, Outcome{Failure: ctx.Err()}
	for _, search := range searches {
		if read.Note(search.err); !Failed(search.err) {
			c.Found, c.Examined = append(c.Found, search.found...), append(c.Examined, search.examined)
		}
	}
	if read.Failure != nil {
		return nil, read.Failure
	}
	slices.SortStableFunc(c.Found, func(a, b Change) int { return cmp.Compare(b.strength, a.strength) })
	return c, read.Partial
}

type nameSearch struct {
	sessions  []*store.SessionInfo
	names     int // that are searched in all
	minChange float64

	examined Examined
	found    []Change
	err      error
}

func (s *nameSearch) run(ctx context.Context, src Source, basis *Basis) error {
	all := newRuns(map[store.SessionID]*store.SessionInfo{})
	src.Query.Name, src.Query.Sessions = s.examined.Name, nil
	for _, info := range s.sessions {
		all.sessions[info.ID], src.Query.Sessions = info, append(src.Query.Sessions, IDsOf(info)...)
	}
	join := lastJoin(s.sessions)
	if !join.IsZero() {
		basis.roundWindow(&src.Query)
	}
	gaps := basis.skewing(join)
	h, err := src.history(ctx, callpath.NewTableWithoutLines(), blame.BinsToSearch, func(t *store.Term) bool {
		all.note(t)
		skip := touchesGap(t, gaps)
		s.examined.Skipped = s.examined.Skipped || skip
		return !skip
	})
	if Failed(err) {
		return err
	}
	var steps []blame.Step
	steps, s.examined.Scope = blame.FindSteps(ctx, h, s.minChange, s.names)
	starts := all.starts()
	for _, step := range steps {
		s.found = append(s.found, newChange(step, all.session(step.Session), starts))
	}
	return err
}

// newChange puts a step in users' terms, with the run that began at about its time.
func newChange(step blame.Step, session *store.SessionInfo, starts []Start) Change {
	c := Change{
		Function: step.Function, At: step.At.UTC(), Before: step.Before, After: step.After, P: step.P, Width: step.Width, strength: step.Strength,
		Session: session.ID, Name: session.Name, Labels: labelsOf(session), NewLabels: map[string]string{},
	}
	near := slices.DeleteFunc(slices.Clone(starts), func(start Start) bool { return start.At.Before(step.Earliest) || start.At.After(step.Latest) })
	if len(near) == 0 {
		return c
	}
	start := slices.MinFunc(near, func(a, b Start) int {
		return cmp.Or(cmp.Compare(min(len(b.NewLabels), 1), min(len(a.NewLabels), 1)), cmp.Compare(a.At.Sub(c.At).Abs(), b.At.Sub(c.At).Abs()))
	})
	c.At, c.Session, c.Labels, c.NewLabels, c.Began, c.Restart = start.At, start.Session, start.Labels, start.NewLabels, !start.Restart, start.Restart
	return c
}

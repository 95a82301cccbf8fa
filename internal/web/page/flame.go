package page

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/render/flame"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// A search finds functions by a text. That matches as it stands, as "(*T).f" must, and as a pattern if it is one.
type search string

func (s *search) param() selection.Param {
	return selection.Param{Name: "search", Value: selection.Text((*string)(s))}
}

func (s search) matcher() func(name string) bool {
	pattern, _ := regexp.Compile("(?i)" + string(s)) // nil if it is none
	lower, verdicts := strings.ToLower(string(s)), map[string]bool{}
	return func(name string) bool {
		if s == "" {
			return false
		}
		matches, known := verdicts[name]
		if !known {
			matches = strings.Contains(strings.ToLower(name), lower) || pattern != nil && pattern.MatchString(name)
			verdicts[name] = matches
		}
		return matches
	}
}

// A look says which part of a flame graph is wanted.
type look struct {
	search search
	zoom   string
	exact  bool
}

func (l *look) params() []selection.Param {
	return []selection.Param{l.search.param(), {Name: "zoom", Value: selection.Text(&l.zoom)}, {Name: "exact", Value: selection.Switch(&l.exact)}}
}

// manyProfiles take too long to read for a first look. A timestamped sample counts as a small part of one.
const (
	manyProfiles     = 1000
	samplesInProfile = 2000
)

// paths lets summaries stand in for many profiles, until the reader zooms or searches.
func (l *look) paths(ctx context.Context, src question.Source) (use store.SummaryUse, isRough bool) {
	if l.exact || l.zoom != "" || l.search != "" || !src.Filter.KeepsAll() {
		return store.WhereEvicted, false
	}
	if estimate(ctx, src, func(s *store.SessionInfo) uint64 { return s.Profiles + s.Samples/samplesInProfile }) < manyProfiles {
		return store.WhereEvicted, false
	}
	return store.WhereFaster, true
}

// A FlameAnswer has the frames that are in sight at one zoom, in depth-first order.
type FlameAnswer struct {
	Frames []Frame `json:"frames"`
	Found  string  `json:"found,omitempty"` // what the search found
	// IsRough says that summaries were used for speed, where the records still exist.
	IsRough bool `json:"is_rough,omitempty"`
}

// A Frame is a box of a flame graph. X and Width are shares of the root's width.
type Frame struct {
	ID         flame.ID `json:"id"`
	Name       string   `json:"name"`
	Detail     string   `json:"detail"`
	Depth      int      `json:"depth"`
	X          float64  `json:"x"`
	Width      float64  `json:"width"`
	Change     float32  `json:"change,omitempty"`
	Matches    bool     `json:"matches,omitempty"`
	HidesMatch bool     `json:"hides_match,omitempty"`
}

// at takes a graph, and the calls that it is of.
func (l *look) at(g *flame.Graph, calls *store.CallTree, isRough bool) *FlameAnswer {
	id := flame.ParseID(l.zoom)
	zoom, a := g.Zoom(id, l.search.matcher()), &FlameAnswer{IsRough: isRough && calls.Functions != nil}
	var zoomed *flame.Frame
	for _, f := range zoom.Frames {
		frame := Frame{ID: f.ID, Name: f.Name, Detail: g.Detail(f.Frame), Depth: f.Depth, X: f.X, Width: f.Width, Matches: f.Matches, HidesMatch: f.HidesMatch}
		if g.IsDiff {
			frame.Change = float32(g.Change(f.Frame))
		}
		if a.Frames = append(a.Frames, frame); f.ID == id && f.Depth > 0 {
			zoomed = f.Frame
		}
	}
	switch {
	case l.search == "":
	case calls.Functions != nil:
		a.Found = l.foundInSummaries(g, zoom.Matched, calls.Functions)
	case !zoom.Found:
		a.Found = "No frame matches"
	default:
		a.Found = "Matches: " + partOf(g, zoom.Matched)
		if zoomed != nil {
			a.Found += fmt.Sprintf(" of all, and %s of this zoom", term.Percent(zoom.MatchedInside, zoomed.Total))
		}
	}
	return a
}

func partOf(g *flame.Graph, v int64) string {
	return fmt.Sprintf("%s (%s)", term.Percent(v, g.Frames[0].Total), render.Value(g.Measure, v))
}

// foundInSummaries is exact for one function. Of several, summaries do not say how much they overlap.
func (l *look) foundInSummaries(g *flame.Graph, drawn int64, functions []store.FunctionValue) string {
	matches := l.search.matcher()
	found := slices.DeleteFunc(slices.Clone(functions), func(f store.FunctionValue) bool { return !matches(f.Name) })
	switch {
	case len(found) == 0 && drawn == 0:
		return "No frame matches"
	case len(found) == 1:
		return "Matches: " + partOf(g, found[0].Total)
	}
	for _, f := range found {
		drawn = max(drawn, f.Total)
	}
	return "Matches: at least " + partOf(g, drawn)
}

// A Flame asks for the flame graph of the selection.
type Flame struct {
	look
	inverted bool
}

// Params implements question.Question.
func (q *Flame) Params() []selection.Param {
	return append(q.params(), selection.Param{Name: "invert", Value: selection.Switch(&q.inverted)})
}

// Answer implements question.Question.
func (q *Flame) Answer(ctx context.Context, src question.Source) (*FlameAnswer, error) {
	src = withSteadyKind(ctx, src)
	use, isRough := q.paths(ctx, src)
	source := src.Using(store.Summaries{Use: use, Paths: true})
	calls, err := source.CallTree(ctx)
	if calls == nil {
		_, err = question.WarnOfCaveats(ctx, source, analysis.Measure{}, 0, err)
		return nil, err
	}
	tree, _ := analysis.NewTree(calls, analysis.TreeOptions{Inverted: q.inverted}) // it fails only for a Function
	if _, err = question.WarnOfCaveats(ctx, source, tree.Measure, tree.Total, err); len(tree.Nodes) == 0 && tree.Total == 0 {
		return nil, err
	}
	return q.at(flame.New(tree), calls, isRough), err
}

package report

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// A Question is what a command and its URL have in common.
type Question[T any] interface {
	// Params sets the defaults, and returns the ways to change them.
	Params() []selection.Param
	// Answer returns what JSON shows. With store.ErrNoData, that is the empty answer.
	Answer(context.Context, Source) (T, error)
}

// first returns so many items, or all for 0.
func first[T any](items []T, limit int) []T {
	return items[:min(cmp.Or(limit, len(items)), len(items))]
}

func limitParam(limit *int, usage string) selection.Param {
	return selection.Param{Name: "limit", Short: "n", Value: selection.Count(limit, 0), Usage: usage}
}

// A TopQuestion asks for the costliest functions.
type TopQuestion struct {
	Limit    int
	Sort, By string
}

// A TopAnswer is the start of a Top.
type TopAnswer struct {
	*Top
	Rows int `json:"-"` // before the limit
}

// Params implements Question.
func (q *TopQuestion) Params() []selection.Param {
	q.Limit = 20
	return []selection.Param{
		limitParam(&q.Limit, "show this many functions, or 0 for all"),
		selection.OneOf(&q.Sort, "sort", "rank by", "self", "total"),
		selection.OneOf(&q.By, "by", "a row for each", "function", "file", "line"),
	}
}

// Answer implements Question.
func (q *TopQuestion) Answer(ctx context.Context, src Source) (TopAnswer, error) {
	tree, err := src.CallTree(ctx)
	top := NewTopBy(cmp.Or(tree, &store.CallTree{}), map[string]Grouping{"function": ByFunction, "file": ByFile, "line": ByLine}[q.By])
	if q.Sort == "total" {
		top.SortByTotal()
	}
	answer := TopAnswer{top, len(top.Functions)}
	top.Functions = first(top.Functions, q.Limit)
	return answer, err
}

// A TreeQuestion asks for a call tree.
type TreeQuestion struct{ TreeOptions }

// A TreeAnswer is a Tree. One of a function's callees comes with its callers.
type TreeAnswer struct {
	*Tree
	Callers []Node `json:"callers,omitzero"`
}

// Params implements Question.
func (q *TreeQuestion) Params() []selection.Param {
	q.MinShare = 0.01
	return []selection.Param{
		{Name: "invert", Value: selection.Switch(&q.Inverted), Usage: "go from callees to callers"},
		{Name: "function", Value: selection.Text(&q.Function), Usage: "show the callers and callees of the function of this `name`"},
		{Name: "depth", Value: selection.Count(&q.MaxDepth, 0), Usage: "show this many `levels` (default all)"},
		{Name: "min", Value: (*selection.Percentage)(&q.MinShare), Usage: "leave out the calls below this `percent` of the total, or of the function"},
		{Name: "nodes", Value: selection.Count(&q.MaxNodes, 0), Usage: "keep only this many of the largest calls (default all)"},
	}
}

// Answer implements Question.
func (q *TreeQuestion) Answer(ctx context.Context, src Source) (answer TreeAnswer, err error) {
	calls, partial := src.CallTree(ctx)
	if calls == nil {
		return TreeAnswer{Tree: &Tree{Nodes: []Node{}}}, partial
	}
	opts := q.TreeOptions
	if answer.Tree, err = NewTree(calls, opts); err != nil {
		return answer, err
	}
	if opts.Function != "" && !opts.Inverted {
		opts.Inverted = true
		callers, err := NewTree(calls, opts)
		if err != nil {
			return answer, err
		}
		answer.Callers = callers.Nodes
	}
	return answer, partial
}

// A SeriesQuestion asks for a value over time.
type SeriesQuestion struct{ SeriesOptions }

// Params implements Question.
func (q *SeriesQuestion) Params() []selection.Param {
	return []selection.Param{
		{Name: "step", Value: selection.Step(&q.Step), Usage: "the `length` of a step, such as 10s or 1h (default: to fit the screen)"},
		{Name: "points", Value: selection.Count(&q.Points, 3), Usage: "with no step given, take a round one that makes at most this many"},
		{Name: "function", Value: selection.Text(&q.Function), Usage: "only the samples that pass through the function of this `name`"},
		{Name: "by", Value: selection.Text(&q.By), Usage: "a series for each value of this `label`, or for each \"session\" or \"name\""},
	}
}

// Answer implements Question.
func (q *SeriesQuestion) Answer(ctx context.Context, src Source) (*Series, error) {
	opts := q.SeriesOptions
	opts.Points = min(cmp.Or(opts.Points, term.Room(80)), maxSteps)
	s, err := NewSeries(ctx, src, opts)
	if s == nil {
		return &Series{Lines: []Line{}, Starts: []Start{}}, err
	}
	if s.By != "" && len(s.Lines) == 1 && s.Lines[0].Label == "" {
		src.Warnf("nothing selected has the label %q", s.By)
	}
	return s, err
}

// A DiffQuestion asks how the selection differs from a base.
type DiffQuestion struct {
	Base          selection.Base
	Normalization Normalization
	Limit, Nodes  int
	All           bool
}

// A DiffAnswer is a Diff with only the functions that were asked for.
type DiffAnswer struct {
	Diff
	Nodes []Node `json:"nodes,omitzero"`
	Whole *Diff  `json:"-"`
}

// BaseParams are the Params that say what is compared, and not how much of it is shown.
func (q *DiffQuestion) BaseParams() []selection.Param {
	return append(q.Base.Params(), selection.OneOf(&q.Normalization, "normalize", "scale the base by", ByDuration, ByTotal, Unscaled))
}

// Params implements Question.
func (q *DiffQuestion) Params() []selection.Param {
	q.Limit = 20
	return append(q.BaseParams(),
		limitParam(&q.Limit, "show this many functions, or 0 for all"),
		selection.Param{Name: "all", Value: selection.Switch(&q.All), Usage: "list the changes within noise too"},
		selection.Param{Name: "nodes", Value: selection.Count(&q.Nodes, 0), Usage: "add to the JSON a call tree with this many of the largest calls"})
}

// Answer implements Question. It has no empty answer, since a gate must not pass for want of data.
func (q *DiffQuestion) Answer(ctx context.Context, src Source) (*DiffAnswer, error) {
	if q.Base.IsZero() {
		return nil, selection.Errorf("say what to compare with: give base-session, base-label, base-name, base-since or base-until")
	}
	base, err := NewSource(q.Base.Of(src.spec), src.now)
	if err != nil {
		return nil, fmt.Errorf("the base: %w", err)
	}
	base.Store = src.Store
	d, err := NewDiff(ctx, src, base, q.Normalization)
	if d == nil {
		return nil, err
	}
	answer := &DiffAnswer{Diff: *d, Whole: d}
	if !q.All {
		answer.Functions = d.Functions[:d.CountSignificant()]
	}
	if answer.Functions = first(answer.Functions, q.Limit); q.Nodes > 0 {
		answer.Nodes = d.Tree(0, q.Nodes).Nodes
	}
	return answer, err
}

// A ChangesQuestion asks what got slower or faster.
type ChangesQuestion struct {
	Limit     int
	MinChange selection.Percentage
}

// A ChangesAnswer is, in JSON, the list of what is Shown.
type ChangesAnswer struct {
	*Changes
	Shown    []Change
	Searched Examined // the sum of the names that had enough data
}

// MarshalJSON writes the list.
func (a *ChangesAnswer) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	err := JSONEncoder(&out).Encode(a.Shown)
	return out.Bytes(), err
}

// Params implements Question.
func (q *ChangesQuestion) Params() []selection.Param {
	q.MinChange = DefaultMinChange
	return []selection.Param{
		limitParam(&q.Limit, "show this many changes (default all)"),
		{Name: "min-change", Value: &q.MinChange, Usage: "leave out the steps below this `percent` of the total"},
	}
}

// Answer implements Question. It warns of the names that had too little data.
func (q *ChangesQuestion) Answer(ctx context.Context, src Source) (*ChangesAnswer, error) {
	c, err := NewChanges(ctx, src, float64(q.MinChange))
	if c == nil {
		return &ChangesAnswer{Shown: []Change{}}, err
	}
	var searched Examined
	var short, sparse []string
	for _, e := range c.Examined {
		switch {
		case e.Moments < MinMoments:
			short = append(short, fmt.Sprintf("%s has %d", term.Clean(e.Name), e.Moments))
		case e.Functions == 0:
			sparse = append(sparse, term.Clean(e.Name))
		default:
			if searched.Moments == 0 || e.First.Before(searched.First) {
				searched.First = e.First
			}
			if e.Last.After(searched.Last) {
				searched.Last = e.Last
			}
			searched.Moments, searched.Functions = searched.Moments+e.Moments, searched.Functions+e.Functions
		}
	}
	if len(short) > 0 {
		src.Warnf("Too few profiles to search: it takes %d at different times, and %s.\nTo compare two runs, use `profstore diff`.", MinMoments, term.Some(short, 3))
	}
	if len(sparse) > 0 {
		src.Warnf("Too few samples to search in %s.", term.Some(sparse, 3))
	}
	return &ChangesAnswer{c, first(c.Found, q.Limit), searched}, err
}

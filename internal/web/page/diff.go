package page

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/render/flame"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Diff asks how the selection differs from a base.
type Diff struct {
	look
	diff question.Diff
}

// A DiffAnswer is a verdict, a table and a flame graph.
type DiffAnswer struct {
	Verdict   []string `json:"verdict"`
	Direction int      `json:"direction"` // 0 within noise
	Base      string   `json:"base"`      // what it is, with all that it takes from the selection
	Overlaps  bool     `json:"overlaps"`

	Rows  []Difference `json:"rows"`
	Note  string       `json:"note,omitempty"`
	Flame *FlameAnswer `json:"flame"`
}

// A Difference is a row of a DiffAnswer.
type Difference struct {
	Name      string `json:"name"`
	Base      Amount `json:"base"`
	Total     Amount `json:"total"`
	Delta     Amount `json:"delta"`
	Growth    string `json:"growth"`
	Verdict   string `json:"verdict"`
	Direction int    `json:"direction"`
}

// Params implements question.Question.
func (q *Diff) Params() []selection.Param { return append(q.diff.BaseParams(), q.params()...) }

// Answer implements question.Question.
func (q *Diff) Answer(ctx context.Context, src question.Source) (*DiffAnswer, error) {
	q.diff.All = true
	base := describeBase(&q.diff.Base, src.Spec())
	d, err := q.diff.Answer(ctx, withSteadyKind(ctx, src))
	switch {
	case errors.Is(err, analysis.ErrNoBase):
		return nil, &AbsentError{Text: base + " It has no samples of this type."}
	case errors.Is(err, store.ErrNoData) || d == nil:
		return nil, err
	}
	use, isRough := q.paths(ctx, src)
	if err := d.Whole.ReadPathsFrom(ctx, use); err != nil {
		return nil, err
	}
	a := &DiffAnswer{
		Verdict: render.DiffVerdict(d.Whole, q.diff.Normalization, true), Direction: direction(d.Difference), Base: base,
		Overlaps: len(d.Whole.Shared()) > 0, Rows: []Difference{}, Flame: q.at(flame.NewDiff(d.Whole, 0), d.Whole.Calls(), isRough),
	}
	var shown []analysis.FunctionDiff
	shown, a.Note = some(d.Functions, "functions")
	for _, f := range shown {
		cells := render.DiffCells(d.Measure, &f)
		delta := Amount{cells[2], amountOf(d.Measure, f.Delta).Exact}
		a.Rows = append(a.Rows, Difference{f.Name, amountOf(d.Measure, f.Base), amountOf(d.Measure, f.Total), delta, cells[3], cells[4], direction(f.Difference)})
	}
	return a, err
}

func direction(d analysis.Difference) int {
	if !d.Significant {
		return 0
	}
	return int(min(max(d.Delta, -1), 1))
}

func describeBase(b *selection.Base, selected selection.Spec) string {
	whole := b.Of(selected)
	var own, taken []string
	add := func(isOwn bool, format, value string) {
		switch {
		case value == "":
		case isOwn:
			own = append(own, fmt.Sprintf(format, value))
		default:
			taken = append(taken, fmt.Sprintf(format, value))
		}
	}
	add(true, "session %s", strings.Join(whole.Sessions, ","))
	add(b.Name != "", "name %s", whole.Name)
	add(false, "status %s", whole.Status)
	for _, label := range whole.Labels {
		add(slices.Contains(b.Labels, label), "label %s", label)
	}
	add(false, "thread %s", whole.Thread)
	add(true, "since %s", whole.Since)
	add(true, "until %s", whole.Until)
	text := "The base is " + strings.Join(own, ", ")
	if len(taken) > 0 {
		text += ", with the selection's " + strings.Join(taken, ", ")
	}
	return text + "."
}

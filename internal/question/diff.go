package question

import (
	"context"
	"errors"
	"fmt"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
)

// A Diff asks how the selection differs from a base.
type Diff struct {
	Base          selection.Base
	Normalization analysis.Normalization
	Limit, Nodes  int
	All           bool
}

// A DiffAnswer is a Diff with only the functions that were asked for.
type DiffAnswer struct {
	analysis.Diff
	Nodes []analysis.Node `json:"nodes,omitzero"`
	Whole *analysis.Diff  `json:"-"`
}

// BaseParams are the Params that say what is compared, and not how much of it is shown.
func (q *Diff) BaseParams() []selection.Param {
	return append(q.Base.Params(), selection.OneOf(&q.Normalization, "normalize", "scale the base by", analysis.ByDuration, analysis.ByTotal, analysis.Unscaled))
}

// Params implements Question.
func (q *Diff) Params() []selection.Param {
	q.Limit = 20
	return append(q.BaseParams(),
		limitParam(&q.Limit, "show this many functions, or 0 for all"),
		selection.Param{Name: "all", Value: selection.Switch(&q.All), Usage: "list the changes within noise too"},
		selection.Param{Name: "nodes", Value: selection.Count(&q.Nodes, 0), Usage: "add to the JSON a call tree with this many of the largest calls"})
}

// Answer implements Question. It has no empty answer, since a gate must not pass for want of data.
func (q *Diff) Answer(ctx context.Context, src Source) (*DiffAnswer, error) {
	if q.Base.IsZero() {
		return nil, selection.Errorf("say what to compare with: give base-session, base-label, base-name, base-since or base-until")
	}
	base, err := NewSource(q.Base.Of(src.spec), src.now)
	if err != nil {
		return nil, fmt.Errorf("the base: %w", err)
	}
	base.View, base.Warn = src.View, func(text string) { src.Warnf("the base: %s", text) }
	d, err := analysis.NewDiff(ctx, src.Source, base.Source, q.Normalization)
	if d == nil {
		empty := src
		if errors.Is(err, analysis.ErrNoBase) {
			empty = base
		}
		_, err = WarnOfCaveats(ctx, empty.Source, analysis.Measure{}, 0, err)
		return nil, err
	}
	_, err = WarnOfCaveats(ctx, src.Source, d.Measure, d.Total, err)
	if _, err = WarnOfCaveats(ctx, base.Source, d.Measure, d.UnscaledBase(), err); analysis.Failed(err) {
		return nil, err
	}
	q.warn(src, d)
	answer := &DiffAnswer{Diff: *d, Whole: d}
	if !q.All {
		answer.Functions = d.Functions[:d.CountSignificant()]
	}
	if answer.Functions = first(answer.Functions, q.Limit); q.Nodes > 0 {
		answer.Nodes = d.Tree(0, q.Nodes).Nodes
	}
	return answer, err
}

// warn tells of the ways in which the comparison can hide a change.
func (q *Diff) warn(src Source, d *analysis.Diff) {
	if shared := d.Shared(); len(shared) > 0 {
		var ids []string
		for _, id := range shared {
			ids = append(ids, id.String())
		}
		src.Warnf("the two sides overlap, which hides a part of any change: both count data of session %s", term.Some(ids, 3))
	}
	const advice = "give both sides the same amount of work, and --normalize none"
	switch {
	case d.Normalization == analysis.Unscaled:
	case d.IsBenchmark():
		src.Warnf("a benchmark that runs for a fixed time looks the same however slow it gets: %s (for Go, -benchtime 1000x)", advice)
	case d.Normalization == analysis.ByDuration && !d.Significant && d.IsAlwaysBusy():
		src.Warnf("both sides were always busy, so their CPU time per second cannot show a slowdown: %s", advice)
	case d.Normalization != q.Normalization && d.Scale > 1.1:
		src.Warnf("the total is %.3g times the base's, and normalising by total hides that: if the sides did the same work, give --normalize none", d.Scale)
	}
}

package question

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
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
	Nodes     []analysis.Node `json:"nodes,omitzero"`
	Basis     analysis.Basis  `json:"basis,omitzero"`
	BaseBasis analysis.Basis  `json:"base_basis,omitzero"`
	Whole     *analysis.Diff  `json:"-"`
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
	sides := [2]analysis.Source{base.ForTotals(), src.ForTotals()}
	bases, err := q.evenOut(ctx, &sides)
	if err != nil {
		return nil, err
	}
	d, read := analysis.NewDiff(ctx, sides[1], sides[0], q.Normalization)
	switch {
	case errors.Is(read, analysis.ErrNoBase):
		return nil, cmp.Or(warnOfEdges(ctx, sides[0], analysis.Measure{}), read)
	case errors.Is(read, store.ErrNoData):
		return nil, cmp.Or(warnOfEdges(ctx, sides[1], analysis.Measure{}), read)
	case d == nil:
		return nil, read
	}
	for i, total := range slices.Backward([]int64{d.UnscaledBase(), d.Total}) {
		if _, err := warnOfSampling(ctx, sides[i], d.Measure, total); err != nil {
			return nil, err
		}
	}
	q.warn(src, d)
	answer := &DiffAnswer{Diff: *d, Whole: d, Basis: bases[1], BaseBasis: bases[0]}
	if !q.All {
		answer.Functions = d.Functions[:d.CountSignificant()]
	}
	if answer.Functions = first(answer.Functions, q.Limit); q.Nodes > 0 {
		if err := d.ReadPaths(ctx); err != nil {
			return nil, err
		}
		answer.Nodes = d.Tree(0, q.Nodes).Nodes
	}
	return answer, read
}

// evenOut says what each side rests on, and keeps both out of the times in which data is missing.
func (q *Diff) evenOut(ctx context.Context, sides *[2]analysis.Source) (bases [2]analysis.Basis, err error) {
	if err := WarnOfGoneSessions(ctx, sides[0]); err != nil {
		return bases, err
	}
	asked := *sides
	for i, side := range slices.Backward(asked[:]) {
		if bases[i], err = WarnOfBasis(ctx, side, store.OfProfiles); err != nil {
			return bases, err
		}
	}
	if err := analysis.EvenOut(ctx, sides, bases, q.Normalization); err != nil {
		return bases, err
	}
	for i, side := range slices.Backward(sides[:]) {
		if side.Query.Since.Equal(asked[i].Query.Since) && side.Query.Until.Equal(asked[i].Query.Until) {
			continue
		}
		from, to, err := side.Extent(ctx)
		if err != nil {
			return bases, err
		}
		side.Warnf("missing data would pass for a change, so only the time from %s to %s is compared", term.Time(from), term.Time(to))
	}
	return bases, nil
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

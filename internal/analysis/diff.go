package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/profstore/profstore/internal/blame"
	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

// A Normalization says how the base of a diff is scaled.
type Normalization string

// The choices. ByDuration gives way to ByTotal where a duration is unknown, and to
// Unscaled for snapshots, which are averages already.
const (
	ByDuration Normalization = "duration"
	ByTotal    Normalization = "total"
	Unscaled   Normalization = "none"
)

// ErrNoBase means that the base of a diff selects nothing. It matches store.ErrNoData.
var ErrNoBase = fmt.Errorf("the base: %w", store.ErrNoData)

// A Diff compares a selection with a base. Every value of the base is normalised.
type Diff struct {
	Measure
	Normalization Normalization `json:"normalization"`
	Scale         float64       `json:"scale"` // what the base was multiplied by
	Duration      time.Duration `json:"duration_ns"`
	BaseDuration  time.Duration `json:"base_duration_ns"`
	// FewProfiles says that there were too few to show how the program varies by itself.
	FewProfiles bool `json:"few_profiles"`
	Difference
	// Functions has those that differ: the responsible, then the significant, then the
	// rest, each by the size of the change.
	Functions []FunctionDiff `json:"functions"`

	sides  [2]Source // the base first
	trees  [2]*store.CallTree
	shared []store.SessionID
}

// A Difference is a total on both sides.
type Difference struct {
	Total int64 `json:"total"`
	Base  int64 `json:"base"`
	Delta int64 `json:"delta"`
	// Significant says that Delta exceeds noise.
	Significant bool `json:"significant"`
}

// A FunctionDiff is the Difference of the samples that pass through a function.
type FunctionDiff struct {
	Name string `json:"name"`
	Difference
	Self     int64 `json:"self"`
	BaseSelf int64 `json:"base_self"`
	// Responsible says that the change is this function's, and not a caller's or callee's.
	Responsible bool `json:"responsible"`
}

// NewDiff compares two sources. The base is read as the kind and type that src has.
func NewDiff(ctx context.Context, src, base Source, how Normalization) (*Diff, error) {
	tree, partial := src.CallTree(ctx)
	if tree == nil {
		return nil, partial
	}
	base.Query.Kind, base.Query.Type = tree.Kind, tree.Type.String()
	baseTree, err := base.CallTree(ctx)
	if errors.Is(err, store.ErrNoData) {
		return nil, fmt.Errorf("%w of kind %s and type %v", ErrNoBase, tree.Kind, tree.Type)
	} else if baseTree == nil {
		return nil, err
	}
	partial = cmp.Or(partial, err)
	if (tree.Type.Mode == store.Snapshot) != (baseTree.Type.Mode == store.Snapshot) {
		return nil, fmt.Errorf("%w: %v is a snapshot on one side only", store.ErrAmbiguous, tree.Type)
	}
	// The base now has the finer of the two units, so take that for both.
	if src.Query.Kind, src.Query.Type = tree.Kind, baseTree.Type.String(); tree.Type.Unit != baseTree.Type.Unit {
		if tree, err = src.CallTree(ctx); tree == nil {
			return nil, err
		}
	}
	d := &Diff{Measure: MeasureOf(tree.Kind, tree.Type), sides: [2]Source{base, src}, trees: [2]*store.CallTree{baseTree, tree}}

	dropLines(baseTree)
	dropLines(tree)
	var histories [2]*blame.History
	all := callpath.NewTableWithoutLines()
	for i, side := range d.sides {
		if histories[i], err = side.history(ctx, all, blame.BinsToCompare, func(*store.Term) bool { return true }); Failed(err) {
			return nil, err
		}
	}
	d.normalize(how, histories[0].Duration(), histories[1].Duration())
	if err := cmp.Or(d.subtract(), d.findShared(ctx, histories)); err != nil {
		return nil, err
	}
	d.markSignificant(histories)
	d.rank()
	return d, partial
}

// dropLines gives a tree's functions the names by which they match across versions.
func dropLines(tree *store.CallTree) {
	for i := range tree.Sites {
		tree.Sites[i].Function = callpath.WithoutLines(tree.Sites[i].Function)
	}
	if tree.Functions == nil {
		return
	}
	merged, positions := tree.Functions[:0], map[string]int{}
	for _, f := range tree.Functions {
		f.Name = callpath.WithoutLines(f.Name)
		if i, known := positions[f.Name]; known { // which counts too much if one of its lines leads to another
			merged[i].Self, merged[i].Total = merged[i].Self+f.Self, min(merged[i].Total+f.Total, tree.Total)
		} else {
			positions[f.Name], merged = len(merged), append(merged, f)
		}
	}
	tree.Functions = merged
}

func (d *Diff) normalize(how Normalization, baseDuration, duration float64) {
	d.BaseDuration, d.Duration = time.Duration(min(baseDuration, 1<<62)), time.Duration(min(duration, 1<<62))
	switch {
	case how == ByDuration && d.Averaged:
		how = Unscaled
	case how == ByDuration && (duration == 0 || baseDuration == 0):
		how = ByTotal
	}
	switch {
	case how == ByDuration:
		d.Normalization, d.Scale = how, duration/baseDuration
	case how == ByTotal && d.trees[0].Total > 0 && d.trees[1].Total > 0:
		d.Normalization, d.Scale = how, float64(d.trees[1].Total)/float64(d.trees[0].Total)
	default:
		d.Normalization, d.Scale = Unscaled, 1
	}
}

// scaled normalises a value of the base.
func (d *Diff) scaled(v int64) int64 {
	if d.Scale == 1 {
		return v // exactly, even past 53 bits
	}
	return int64(math.Round(float64(v) * d.Scale))
}

func (d *Diff) subtract() error {
	// A tree's magnitudes bound all of its sums, so this bounds every difference.
	var bound float64
	for i, scale := range []float64{d.Scale, 1} {
		for _, call := range d.trees[i].Calls {
			bound += scale * float64(magnitude(call.Self))
		}
		bound = max(bound, scale*float64(magnitude(d.trees[i].Total)))
	}
	if bound >= math.MaxInt64 {
		return store.ErrOverflow
	}
	difference := func(total, base int64) Difference { return Difference{Total: total, Base: base, Delta: total - base} }
	d.Difference = difference(d.trees[1].Total, d.scaled(d.trees[0].Total))
	onlyInBase := map[string]Function{}
	for _, f := range NewTop(d.trees[0]).Functions {
		onlyInBase[f.Name] = f
	}
	d.Functions = []FunctionDiff{}
	add := func(f, base Function) {
		row := FunctionDiff{Name: f.Name, Difference: difference(f.Total, d.scaled(base.Total)), Self: f.Self, BaseSelf: d.scaled(base.Self)}
		if row.Delta != 0 || row.Self != row.BaseSelf {
			d.Functions = append(d.Functions, row)
		}
	}
	for _, f := range NewTop(d.trees[1]).Functions {
		add(f, onlyInBase[f.Name])
		delete(onlyInBase, f.Name)
	}
	for name, base := range onlyInBase {
		add(Function{Name: name}, base)
	}
	return nil
}

func (d *Diff) markSignificant(histories [2]*blame.History) {
	c := blame.Comparison{
		Sides: histories, Totals: [2]int64{d.trees[0].Total, d.trees[1].Total}, Scale: d.Scale,
		ByShare: d.Normalization == ByTotal, Delta: d.Delta, Deltas: map[string]int64{},
	}
	for _, row := range d.Functions {
		c.Deltas[row.Name] = row.Delta
	}
	verdict := c.Judge()
	d.FewProfiles, d.Significant = verdict.FewProfiles, verdict.Total
	for i := range d.Functions {
		row := &d.Functions[i]
		row.Significant, row.Responsible = verdict.Changed[row.Name], verdict.Causes[row.Name]
	}
}

func (d *Diff) rank() {
	tier := func(f FunctionDiff) int {
		switch {
		case f.Responsible:
			return 0
		case f.Significant:
			return 1
		}
		return 2
	}
	slices.SortFunc(d.Functions, func(a, b FunctionDiff) int {
		return cmp.Or(tier(a)-tier(b), cmp.Compare(magnitude(b.Delta), magnitude(a.Delta)), cmp.Compare(a.Name, b.Name))
	})
}

// Over returns the first significant growth of more than a share of the base's total. If
// only the total grew so, the Name is empty.
func (d *Diff) Over(share float64) (FunctionDiff, bool) {
	for _, f := range append(slices.Clip(d.Functions), FunctionDiff{Difference: d.Difference}) {
		if f.Significant && float64(f.Delta) > share*float64(magnitude(d.Base)) {
			return f, true
		}
	}
	return FunctionDiff{}, false
}

// CountSignificant returns how many of the Functions, which come first, exceed noise.
func (d *Diff) CountSignificant() int {
	return sort.Search(len(d.Functions), func(i int) bool { return !d.Functions[i].Significant })
}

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

	"github.com/profstore/profstore/internal/stats"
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

	var histories [2]*history
	dropLines(baseTree)
	dropLines(tree)
	all := newPathsWithoutLines()
	for i, side := range d.sides {
		histories[i] = newHistory(newStackReader(all, side.Filter))
		if err := side.terms(ctx, func(t *store.Term) error { histories[i].add(t); return nil }); Failed(err) {
			return nil, err
		}
	}
	d.normalize(how, histories[0].duration(), histories[1].duration())
	if err := cmp.Or(d.subtract(), d.findShared(ctx, histories)); err != nil {
		return nil, err
	}
	d.markSignificant(all, histories)
	d.rank()
	return d, partial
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

// markSignificant marks the differences that exceed noise, and then the functions that caused them.
func (d *Diff) markSignificant(all *paths, histories [2]*history) {
	baseBins, bins := histories[0].finish(), histories[1].finish()
	s := newShares(all, slices.Concat(baseBins, bins), max(histories[0].repeats(), histories[1].repeats()), 0)
	split := stats.Split{At: len(baseBins), To: len(s.bins)}
	d.FewProfiles = len(s.bins) < MinMoments
	threshold := stats.Threshold(falseAlarms, 2*len(s.tested)+1)

	among := slices.Clone(s.totals)
	if d.Normalization != ByTotal {
		among = slices.Concat(d.timeShares(histories[0], baseBins, d.trees[0], 1), d.timeShares(histories[1], bins, d.trees[1], d.Scale))
		// The test is of shares. To test a rate, make it a share of a whole that grows with the
		// time profiled, and is so large that the function does not affect it.
		factor := 1e4 * sum(s.totals) / min(sum(among[:split.At]), sum(among[split.At:]))
		for i := range among {
			among[i] *= factor
		}
	}
	var totalZ float64
	if s.sampleWeight > 0 {
		totalZ = s.countsOf(s.totals, among, s.sampleWeight).Test(split).Z
	}
	d.Significant = d.Delta != 0 && totalZ >= threshold
	rows, z := map[functionID]*FunctionDiff{}, map[functionID]float64{}
	for i := range d.Functions {
		row := &d.Functions[i]
		if f, known := all.functions[row.Name]; known && s.values[f] != nil {
			rows[f], z[f] = row, s.countsOf(s.values[f], among, s.sampleWeights[f]).Test(split).Z
			row.Significant = row.Delta != 0 && z[f] >= threshold
		}
	}
	for range maxCauses {
		var significant []candidate
		for _, f := range s.tested {
			if step := s.counts(f).Test(split); step.Z >= threshold {
				significant = append(significant, candidate{f, step})
			}
		}
		if len(significant) == 0 {
			return
		}
		cause := s.attribute(strongest(significant))
		if row := rows[cause.function]; row != nil && row.Delta != 0 && row.Delta > 0 == cause.rose() {
			row.Significant, row.Responsible = true, true

			// A cause predicts that its callers, its callees and the total moved with it. Those were not
			// searched for, so each needs only the evidence of a single test.
			follows := func(other *Difference, z float64) {
				other.Significant = other.Significant || z >= stats.Threshold(falseAlarms, 1) && other.Delta != 0 && other.Delta > 0 == cause.rose()
			}
			follows(&d.Difference, totalZ)
			for f, related := range s.relatives(cause.function) {
				if other := rows[functionID(f)]; related && other != nil {
					follows(&other.Difference, z[functionID(f)])
				}
			}
		}
		s.exclude(cause.function)
	}
}

// timeShares returns the part of one side's profiled time that lies in each bin, scaled to add up to size.
func (d *Diff) timeShares(h *history, bins []*bin, tree *store.CallTree, size float64) []float64 {
	if d.Averaged && tree.Total > 0 { // the bins add up what the tree averages
		size *= h.total / float64(tree.Total)
	}
	weights := make([]float64, len(bins))
	for i, b := range bins {
		switch {
		case h.timestamped > 0:
			weights[i] = 1
		case d.Averaged || slices.ContainsFunc(bins, func(b *bin) bool { return b.duration <= 0 }):
			weights[i] = float64(b.terms)
		default:
			weights[i] = b.duration
		}
	}
	factor := size / sum(weights)
	for i := range weights {
		weights[i] *= factor
	}
	return weights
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

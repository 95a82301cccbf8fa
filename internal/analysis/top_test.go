package analysis_test

import (
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

type row struct {
	name        string
	self, total int64
}

func TestTopCountsEachFunctionOncePerSample(t *testing.T) {
	main, f, g := store.NewFrame("main"), store.NewFrame("f"), store.NewFrame("g")
	elsewhereInF := &store.Frame{Lines: []store.Line{{Function: "f", Line: 9}}}
	inlined := &store.Frame{Lines: []store.Line{{Function: "inner"}, {Function: "outer"}}}
	sample := func(v int64, frames ...*store.Frame) store.Sample {
		return store.Sample{Stack: store.NewStack(frames...), Values: []int64{v}}
	}
	for name, c := range map[string]struct {
		samples []store.Sample
		total   int64
		want    []row
	}{
		"recursion":        {[]store.Sample{sample(1, main, f, f, f)}, 1, []row{{"f", 1, 1}, {"main", 0, 1}}},
		"mutual recursion": {[]store.Sample{sample(1, f, g, elsewhereInF, g), sample(2, f)}, 3, []row{{"f", 2, 3}, {"g", 1, 1}}},
		"inlining":         {[]store.Sample{sample(5, inlined)}, 5, []row{{"inner", 5, 5}, {"outer", 0, 5}}},
		"an empty stack":   {[]store.Sample{sample(2), sample(1, f)}, 3, []row{{"f", 1, 1}}},
		"a fall":           {[]store.Sample{sample(1, f), sample(-4, g)}, -3, []row{{"g", -4, -4}, {"f", 1, 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			top := analysis.NewTop(treeOf(t, c.samples))
			same := func(f analysis.Function, r row) bool { return row{f.Name, f.Self, f.Total} == r }
			if top.Total != c.total || !slices.EqualFunc(top.Functions, c.want, same) {
				t.Errorf("got %+v, want %v of %d", top, c.want, c.total)
			}
		})
	}
}

func treeOf(t *testing.T, samples []store.Sample) *store.CallTree {
	f := newFixture(t, 0)
	f.record("1", &store.Profile{Kind: store.CPU, Types: []store.ValueType{sampleCount}, Samples: samples})
	tree, err := f.st.CallTree(t.Context(), store.Query{})
	check(t, err)
	return tree
}

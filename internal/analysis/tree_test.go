package analysis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

func TestTreesCountARecursiveFunctionOnce(t *testing.T) {
	calls := treeOf(t, profileOf(sampleCount, 0, stacks{"main;f;f;g": 1, "main;f": 2, "main;h;f;g": 4, "main": 8, "": 16}).Samples)
	for want, opts := range map[string]analysis.TreeOptions{ // a dot for each level, then total/self
		"main 15/8 .h 4/0 ..f 4/0 ...g 4/4 .f 3/2 ..f 1/0 ...g 1/1": {},
		"main 15/8 .h 4/0": {MaxDepth: 2, MinShare: 0.1},
		"main 8/8 g 5/5 .f 5/0 ..h 4/0 ...main 4/0 ..f 1/0 ...main 1/0 f 2/2 .main 2/0": {Inverted: true},
		"main 8/8 g 5/5 f 2/2":              {Inverted: true, MaxDepth: 1},
		"f 7/2 .g 4/4 .f 1/0 ..g 1/1":       {Function: "f"},
		"f 7/2 .h 4/0 ..main 4/0 .main 3/0": {Function: "f", Inverted: true},
	} {
		tree, err := analysis.NewTree(calls, opts)
		check(t, err)
		var got []string
		for _, n := range tree.Nodes {
			got = append(got, fmt.Sprintf("%s%s %d/%d", strings.Repeat(".", n.Depth), n.Name, n.Total, n.Self))
		}
		if strings.Join(got, " ") != want || tree.Total != 31 {
			t.Errorf("%+v:\n got %s of %d\nwant %s", opts, got, tree.Total, want)
		}
	}
}

func TestTopByFileAndLineCountsASampleOnce(t *testing.T) {
	frame := func(function, file string, line int64) *store.Frame {
		return &store.Frame{Lines: []store.Line{{Function: function, File: file, Line: line}}}
	}
	calls := treeOf(t, []store.Sample{
		{Stack: store.NewStack(frame("f", "a.go", 1), frame("g", "b.go", 5), frame("f", "a.go", 2)), Values: []int64{3}},
	})
	if got := fmt.Sprint(analysis.NewTopBy(calls, analysis.ByFile).Functions); got != "[{a.go 3 3} {b.go 0 3}]" {
		t.Error(got)
	}
	if got := fmt.Sprint(analysis.NewTopBy(calls, analysis.ByLine).Functions); got != "[{f a.go:2 3 3} {f a.go:1 0 3} {g b.go:5 0 3}]" {
		t.Error(got)
	}
}

package flame_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/render/flame"
)

// forest has 100 callers of 100 functions each, of which each calls a recursive malloc for half of its time.
func forest() *flame.Graph {
	t := &analysis.Tree{Total: 100 * 100 * 4}
	for i := range 100 {
		t.Nodes = append(t.Nodes, analysis.Node{Name: fmt.Sprint("f", i), Total: 400})
		for j := range 100 {
			t.Nodes = append(t.Nodes, analysis.Node{Name: fmt.Sprint("g", j), Depth: 1, Total: 4, Self: 2},
				analysis.Node{Name: "malloc", Depth: 2, Total: 2, Self: 1}, analysis.Node{Name: "malloc", Depth: 3, Total: 1, Self: 1})
		}
	}
	return flame.New(t)
}

func TestSearchAndZoomCountTheFramesThatAreNotShown(t *testing.T) {
	g, isMalloc := forest(), func(name string) bool { return name == "malloc" }
	all := g.Zoom(0, isMalloc)
	if len(all.Frames) > len(g.Frames)/10 || all.Matched != 20_000 {
		t.Errorf("%d frames are shown, and %d matched", len(all.Frames), all.Matched)
	}
	last := all.Frames[len(all.Frames)-1]
	if last.Name != "f99" || !last.HidesMatch || !slices.ContainsFunc(all.Frames, func(f flame.Shown) bool { return f.Matches }) {
		t.Errorf("no match is shown, or the last frame is %+v", last)
	}
	text, _ := last.ID.MarshalText()
	if one := g.Zoom(flame.ParseID(string(text)), isMalloc); len(one.Frames) != 302 || one.Matched != 20_000 || one.MatchedInside != 200 {
		t.Errorf("%d frames are shown, and %d of %d matched", len(one.Frames), one.MatchedInside, one.Matched)
	}
}

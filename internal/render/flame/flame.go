// Package flame lays out and words a flame graph, for the web page and for a picture alike. It also has
// the one script that works both.
package flame

import (
	_ "embed"
	"fmt"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
)

// Script is a JavaScript module that imports nothing.
//
//go:embed flame-graph.js
var Script string

// A Graph is a call tree under one root, in depth-first order.
type Graph struct {
	analysis.Measure
	Frames []Frame
	Rows   int
	IsDiff bool

	significant map[string]bool
	diffOfAll   bool // the root's change is significant
}

// A Frame is a node and its place. X and Width are shares of the root's width.
type Frame struct {
	analysis.Node
	X, Width float64

	parent int
	end    int // its callees are the frames before this one
}

// New lays out a tree.
func New(t *analysis.Tree) *Graph {
	g := &Graph{Measure: t.Measure}
	g.place(analysis.Node{Total: t.Total}, t.Nodes)
	return g
}

// NewDiff lays out the calls of a diff that reach a share of its total. A frame is as wide as its two
// sides together, so that what has vanished is seen as well as what is new.
func NewDiff(d *analysis.Diff, minShare float64) *Graph {
	g := &Graph{Measure: d.Measure, IsDiff: true, significant: map[string]bool{}, diffOfAll: d.Significant}
	for _, f := range d.Functions {
		g.significant[f.Name] = f.Significant
	}
	g.place(analysis.Node{Total: d.Total, Base: d.Base}, d.Tree(minShare, 0).Nodes)
	return g
}

// place puts the nodes under a root. Negative values have no width, so a frame is widened where its
// callees would not fit.
func (g *Graph) place(root analysis.Node, nodes []analysis.Node) {
	root.Name = "all"
	frames, path := append(make([]Frame, 0, len(nodes)+1), Frame{Node: root, end: 1}), []int{0}
	for i, n := range nodes {
		n.Depth++
		frames, path = append(frames, Frame{Node: n, parent: path[n.Depth-1], end: i + 2}), append(path[:n.Depth], i+1)
		g.Rows = max(g.Rows, n.Depth)
	}
	for i := len(frames) - 1; i >= 0; i-- {
		f := &frames[i]
		if f.Width = max(f.Width, float64(max(f.Total, 0))+float64(max(f.Base, 0))); i > 0 {
			parent := &frames[f.parent]
			parent.Width, parent.end = parent.Width+f.Width, max(parent.end, f.end)
		}
	}
	frames[0].Width = max(frames[0].Width, 1)
	whole, next := frames[0].Width, make([]float64, g.Rows+2)
	for i := range frames {
		f := &frames[i]
		f.X, f.Width = next[f.Depth], f.Width/whole
		next[f.Depth], next[f.Depth+1] = f.X+f.Width, f.X
	}
	g.Frames, g.Rows = frames, g.Rows+1
}

// Detail words a frame's values.
func (g *Graph) Detail(f *Frame) string {
	switch total := render.Value(g.Measure, f.Total); {
	case g.IsDiff:
		return fmt.Sprintf("%s, base %s (%s)", total, render.Value(g.Measure, f.Base), term.Growth(f.Base, f.Total))
	case f.Depth > 0:
		return fmt.Sprintf("%s (%s), self %s", total, term.Percent(f.Total, g.Frames[0].Total), render.Value(g.Measure, f.Self))
	}
	return render.Total(g.Measure, f.Total)
}

// Change says how much a frame of a diff grew, from -1 to 1. What is within noise is nearer to 0.
func (g *Graph) Change(f *Frame) float64 {
	total, base := float64(f.Total), float64(f.Base)
	change := min(max((total-base)/max(total, -total, base, -base, 1), -1), 1)
	if f.Depth == 0 && g.diffOfAll || f.Depth > 0 && g.significant[f.Name] {
		return change
	}
	return change / 16
}

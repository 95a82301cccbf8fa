// Package calltree lays out the values of stacks as a [model.CallTree].
package calltree

import (
	"cmp"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A Builder makes the tree of one symbol table.
type Builder struct {
	model.CallTree
	names *record.Resolver
	nodes []treeNode // by stack

	frames []siteRun // by frame
	runs   []int32   // the sites of each frame, outermost first
	lines  []int32   // by line: its site plus one
}

type treeNode struct {
	self  int64
	room  int32 // the calls in the subtree, and then the next free position in it
	depth int32 // of its callees
}

type siteRun struct{ from, to int32 }

// NewBuilder returns a Builder with no values.
func NewBuilder(t *symbols.Table) *Builder {
	b := &Builder{
		CallTree: model.CallTree{Sites: make([]model.Site, 0, t.Lines.Len())},
		names:    record.NewResolver(t),
		nodes:    make([]treeNode, t.Stacks.Len()+1),
		frames:   make([]siteRun, t.Frames.Len()+1),
		runs:     make([]int32, 0, 2*t.Frames.Len()),
		lines:    make([]int32, t.Lines.Len()+1),
	}
	clear(b.nodes) // a fresh page that is read before it is written faults twice
	return b
}

// Add adds a value to a stack. The caller sees to it that no sum overflows.
func (b *Builder) Add(stack symbols.StackID, v int64) {
	b.Total += v
	b.nodes[stack].self += v
}

// LayOut makes the Calls of the sampled stacks. Callers have lower IDs than their callees,
// so two passes in order do it, with none of a tree walk's cache misses.
func (b *Builder) LayOut() {
	stacks, nodes := b.names.Table.Stacks.All(), b.nodes
	for i, stack := range slices.Backward(stacks) {
		n := &nodes[i+1]
		if n.room == 0 && n.self == 0 {
			continue
		}
		if b.frames[stack.Frame].to == 0 {
			b.findSites(stack.Frame)
		}
		n.room += int32(len(b.sites(stack.Frame)))
		nodes[stack.Caller].room += n.room
	}
	calls := make([]model.Call, nodes[0].room)
	b.Calls, nodes[0].room = calls, 0
	for i, stack := range stacks {
		n := &nodes[i+1]
		if n.room == 0 {
			continue
		}
		caller := &nodes[stack.Caller]
		position, depth := caller.room, caller.depth
		caller.room += n.room
		for _, site := range b.sites(stack.Frame) {
			calls[position] = model.Call{Depth: depth, Site: site}
			position, depth = position+1, depth+1
		}
		calls[position-1].Self = n.self
		n.room, n.depth = position, depth
	}
}

// sites returns the sites of a frame, outermost first.
func (b *Builder) sites(id symbols.FrameID) []int32 {
	return b.runs[b.frames[id].from:b.frames[id].to]
}

func (b *Builder) findSites(id symbols.FrameID) {
	run, table := &b.frames[id], b.names.Table
	run.from = int32(len(b.runs))
	for line := table.Frames.At(id).Innermost; ; {
		b.runs = append(b.runs, b.site(id, line))
		if line = table.Lines.At(line).InlinedInto; line == 0 {
			break
		}
	}
	run.to = int32(len(b.runs))
	slices.Reverse(b.runs[run.from:])
}

func (b *Builder) site(frame symbols.FrameID, id symbols.LineID) int32 {
	if b.lines[id] != 0 {
		return b.lines[id] - 1
	}
	line := b.names.Table.Lines.At(id)
	function := b.names.Table.Functions.At(line.Function)
	site := model.Site{Function: b.names.Text(cmp.Or(function.Name, function.SystemName)), File: b.names.Text(function.File), Line: line.Line}
	if site.Function == "" {
		f := b.names.Frame(frame)
		site.Function = (&model.Frame{Mapping: f.Mapping, Address: f.Address}).Names()[0]
	} else {
		b.lines[id] = int32(len(b.Sites)) + 1
	}
	b.Sites = append(b.Sites, site)
	return int32(len(b.Sites)) - 1
}

package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
)

// A CallTree is one type of a merged profile, laid out flat for reports. The magnitudes
// of its values add up to at most 64 bits, so no sum of them overflows.
type CallTree struct {
	Kind  Kind
	Type  ValueType
	Total int64 // of all samples, those with an empty stack too

	Sites []Site
	// Calls is in depth-first order: each is followed by those that it makes. Inlined
	// calls are calls. A function may be called more than once by one caller.
	Calls []Call
}

// A Site is a place in the program. Function is named as by [Frame.Names].
type Site struct {
	Function, File string
	Line           int64
}

// A Call is a node of a CallTree.
type Call struct {
	Depth int32 // 0 for the outermost
	Site  int32 // a position in Sites
	Self  int64
}

// CallTree is Merge for the default type alone, without labels and addresses. It is
// several times as fast.
func (st *Store) CallTree(ctx context.Context, q Query) (*CallTree, error) {
	sum, err := st.sum(ctx, q, defaultTypeOnly)
	if err != nil {
		return nil, err
	}
	b := newTreeBuilder(sum.table)
	clear(b.nodes) // a fresh page that is read before it is written faults twice
	b.Kind, b.Type = sum.layout.kind, sum.layout.types[0]
	magnitudes := int64(-1)
	for row, key := range sum.sums.Keys {
		v, err := sum.value(row, 0)
		if err == nil { // they are summed below zero, where even the most negative value has a magnitude
			err = tally.Add(&magnitudes, min(v, -v))
		}
		if err != nil {
			return nil, err
		}
		b.Total += v
		b.nodes[key.Stack].self += v
	}
	b.layOut()
	return &b.CallTree, sum.damage.err()
}

type treeBuilder struct {
	CallTree
	names *resolver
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

func newTreeBuilder(t *symbols.Table) *treeBuilder {
	return &treeBuilder{
		CallTree: CallTree{Sites: make([]Site, 0, t.Lines.Len())},
		names:    newResolver(t),
		nodes:    make([]treeNode, t.Stacks.Len()+1),
		frames:   make([]siteRun, t.Frames.Len()+1),
		runs:     make([]int32, 0, 2*t.Frames.Len()),
		lines:    make([]int32, t.Lines.Len()+1),
	}
}

// layOut makes the Calls of the sampled stacks. Callers have lower IDs than their callees,
// so two passes in order do it, with none of a tree walk's cache misses.
func (b *treeBuilder) layOut() {
	stacks, nodes := b.names.table.Stacks.All(), b.nodes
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
	calls := make([]Call, nodes[0].room)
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
			calls[position] = Call{Depth: depth, Site: site}
			position, depth = position+1, depth+1
		}
		calls[position-1].Self = n.self
		n.room, n.depth = position, depth
	}
}

// sites returns the sites of a frame, outermost first.
func (b *treeBuilder) sites(id symbols.FrameID) []int32 {
	return b.runs[b.frames[id].from:b.frames[id].to]
}

func (b *treeBuilder) findSites(id symbols.FrameID) {
	run, table := &b.frames[id], b.names.table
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

func (b *treeBuilder) site(frame symbols.FrameID, id symbols.LineID) int32 {
	if b.lines[id] != 0 {
		return b.lines[id] - 1
	}
	line := b.names.table.Lines.At(id)
	function := b.names.table.Functions.At(line.Function)
	site := Site{Function: b.names.text(cmp.Or(function.Name, function.SystemName)), File: b.names.text(function.File), Line: line.Line}
	if site.Function == "" {
		site.Function = b.names.frame(frame).addressName()
	} else {
		b.lines[id] = int32(len(b.Sites)) + 1
	}
	b.Sites = append(b.Sites, site)
	return int32(len(b.Sites)) - 1
}

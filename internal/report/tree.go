// Package report computes the answers that every front end shows.
package report

import (
	"slices"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

type (
	nodeID     int32
	functionID int32
)

// A callTree is the stacks of a profile by function, with inlined calls as nodes of their
// own. Node 0 is the root, and callers come before their callees.
type callTree struct {
	nodes []node
	names []string // by functionID

	stacks    map[*store.Stack]nodeID
	frames    map[*store.Frame][]functionID // outermost first
	functions map[string]functionID
}

type node struct {
	function            functionID
	caller, child, next nodeID // child is the first callee, and next the next of the caller's
	self, total         int64
}

func newCallTree(p *store.Profile, column int) (*callTree, error) {
	t := &callTree{
		nodes:     make([]node, 1, 4*len(p.Samples)+1),
		stacks:    make(map[*store.Stack]nodeID, 4*len(p.Samples)),
		frames:    map[*store.Frame][]functionID{},
		functions: map[string]functionID{},
	}
	for _, s := range p.Samples {
		if v := s.Values[column]; v != 0 {
			n := t.nodeOf(s.Stack)
			if err := tally.Add(&t.nodes[n].self, v); err != nil {
				return nil, err
			}
		}
	}
	for id := len(t.nodes) - 1; id >= 0; id-- {
		n := &t.nodes[id]
		err := tally.Add(&n.total, n.self)
		if id > 0 && err == nil {
			err = tally.Add(&t.nodes[n.caller].total, n.total)
		}
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *callTree) nodeOf(s *store.Stack) nodeID {
	id, known := t.stacks[s]
	if known || s == nil {
		return id
	}
	id = t.nodeOf(s.Caller)
	for _, function := range t.functionsOf(s.Frame) {
		caller := id
		id = nodeID(len(t.nodes))
		t.nodes = append(t.nodes, node{function: function, caller: caller, next: t.nodes[caller].child})
		t.nodes[caller].child = id
	}
	t.stacks[s] = id
	return id
}

func (t *callTree) functionsOf(f *store.Frame) []functionID {
	ids := t.frames[f]
	if ids != nil {
		return ids
	}
	for _, name := range slices.Backward(f.Names()) {
		id, known := t.functions[name]
		if !known {
			id = functionID(len(t.names))
			t.functions[name], t.names = id, append(t.names, name)
		}
		ids = append(ids, id)
	}
	t.frames[f] = ids
	return ids
}

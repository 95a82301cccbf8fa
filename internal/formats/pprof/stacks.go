package pprof

import "github.com/profstore/profstore/store"

// A stackTree makes stacks share their callers. It holds no pointers while it grows, which
// spares the garbage collector. Node 0 is the empty stack.
type stackTree struct {
	nodes []treeNode
	later map[edge]uint32 // the callees after each node's first
}

// An edge has the positions of a node and of a location.
type edge struct{ caller, frame uint32 }

// Most calls have one callee, which is then found without hashing.
type treeNode struct {
	edge
	firstFrame, firstCallee uint32
}

func newStackTree(samples int) stackTree {
	return stackTree{nodes: make([]treeNode, 1, min(8*samples, 1<<16)+1), later: make(map[edge]uint32, min(samples, 1<<16))}
}

// add returns the node of a stack.
func (t *stackTree) add(leafFirst []uint32) (at uint32) {
	for i := len(leafFirst) - 1; i >= 0; i-- {
		caller, e, fresh := &t.nodes[at], edge{at, leafFirst[i]}, uint32(len(t.nodes))
		switch {
		case caller.firstCallee == 0:
			caller.firstFrame, caller.firstCallee, at = e.frame, fresh, fresh
		case caller.firstFrame == e.frame:
			at = caller.firstCallee
		default:
			if at = t.later[e]; at == 0 {
				t.later[e], at = fresh, fresh
			}
		}
		if at == fresh {
			t.nodes = append(t.nodes, treeNode{edge: e})
		}
	}
	return at
}

// link gives each sample the stack of its node.
func (t *stackTree) link(samples []store.Sample, nodes []uint32, frames []store.Frame) {
	stacks := make([]store.Stack, len(t.nodes))
	stack := func(node uint32) *store.Stack {
		if node == 0 {
			return nil
		}
		return &stacks[node]
	}
	for i, n := range t.nodes[1:] {
		stacks[i+1] = store.Stack{Frame: &frames[n.frame], Caller: stack(n.caller)}
	}
	for i, node := range nodes {
		samples[i].Stack = stack(node)
	}
}

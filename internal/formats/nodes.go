package formats

import (
	"errors"
	"slices"

	"github.com/profstore/profstore/store"
)

// Nodes is a call tree whose nodes refer to each other by ID, in any order.
type Nodes[ID comparable] map[ID]*node

type node struct {
	store.Stack
	parent *node

	defined, visited, resolved bool
	stack                      *store.Stack
	depth                      int
}

func (t Nodes[ID]) node(id ID) *node {
	if t[id] == nil {
		t[id] = &node{}
	}
	return t[id]
}

// Define gives a node its frame. With nil, the node is left out of stacks.
func (t Nodes[ID]) Define(id ID, frame *store.Frame) {
	n := t.node(id)
	n.Frame, n.defined = frame, true
}

// Link makes one node the caller of another.
func (t Nodes[ID]) Link(parent, child ID) { t.node(child).parent = t.node(parent) }

// Stack returns the stack that ends at a node, if that was defined. Call it once the tree is whole.
func (t Nodes[ID]) Stack(id ID) (s *store.Stack, defined bool, err error) {
	leaf := t[id]
	if leaf == nil || !leaf.defined {
		return nil, false, nil
	}
	var path []*node
	for n := leaf; n != nil && !n.resolved; n = n.parent {
		if n.visited {
			return nil, true, errors.New("a node of the call tree is its own ancestor")
		}
		n.visited, path = true, append(path, n)
	}
	for _, n := range slices.Backward(path) {
		if n.parent != nil {
			n.stack, n.depth = n.parent.stack, n.parent.depth
		}
		if n.Frame != nil {
			n.Caller = n.stack
			n.stack, n.depth = &n.Stack, n.depth+1
		}
		n.resolved = true
	}
	return leaf.stack, true, CheckDepth(leaf.depth)
}

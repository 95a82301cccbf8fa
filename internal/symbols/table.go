// Package symbols interns what samples refer to: strings, functions, mappings,
// frames, label sets, and stacks as a tree of parent pointers.
//
// Each chunk has a Table of its own. IDs count up from 1 in order of first use, so
// a definition needs no ID on disk, and 0 always means none.
package symbols

import "math"

// StringID names a string.
type StringID uint32

// FunctionID names a Function.
type FunctionID uint32

// MappingID names a Mapping.
type MappingID uint32

// LineID names a Line.
type LineID uint32

// FrameID names a Frame.
type FrameID uint32

// StackID names a Stack.
type StackID uint32

// LabelsID names a set of Labels.
type LabelsID uint32

// A Function is a named piece of source.
type Function struct {
	Name, SystemName, File StringID
	StartLine              int64
}

// A Mapping is a part of a binary. Its load address is left out, so that a binary
// matches itself across runs.
type Mapping struct {
	File, BuildID StringID
	Offset, Size  uint64
	Flags         uint32
	Twin          uint32 // tells apart copies that one profile has at different addresses
}

// A Line is a place in a function, which may be inlined into another Line.
type Line struct {
	InlinedInto  LineID
	Function     FunctionID
	Line, Column int64
}

// A Frame is one return address, or one label.
type Frame struct {
	Address   uint64 // from the start of the mapping, if there is one
	Mapping   MappingID
	Innermost LineID
	Category  StringID
	Folded    bool
}

// A Stack is a frame on top of a shorter Stack.
type Stack struct {
	Caller StackID
	Frame  FrameID
}

// Labels is one label added to a smaller set.
type Labels struct {
	Rest    LabelsID
	Key     StringID
	Text    StringID // the value, or the unit of a number
	Numeric bool
	Number  int64
}

// A Table is a set of pools that refer to each other. The zero Table is empty. It is
// not safe for concurrent use.
type Table struct {
	Strings   Pool[string, StringID]
	Functions Pool[Function, FunctionID]
	Mappings  Pool[Mapping, MappingID]
	Lines     Pool[Line, LineID]
	Frames    Pool[Frame, FrameID]
	Stacks    Pool[Stack, StackID]
	Labels    Pool[Labels, LabelsID]

	scratch []uint64 // for Extend
}

// String interns s. The empty string is 0.
func (t *Table) String(s string) StringID {
	if s == "" {
		return 0
	}
	return t.Strings.Intern(s)
}

// A Pool gives each distinct item an ID.
type Pool[T comparable, ID ~uint32] struct {
	items   []T
	ids     map[T]ID // of items[:indexed]; built on demand, since readers seldom need it
	indexed int
	written int // items that a chunk defines already
}

// absent is the ID that a lookup gives an item that is not in the pool.
const absent = math.MaxUint32

// Len returns the highest ID.
func (p *Pool[T, ID]) Len() int { return len(p.items) }

// All returns the items, of which the first has the ID 1. They must not be changed.
func (p *Pool[T, ID]) All() []T { return p.items }

// At returns the item with an ID, or the zero item for 0.
func (p *Pool[T, ID]) At(id ID) (item T) {
	if id == 0 {
		return item
	}
	return p.items[id-1]
}

// Intern returns the ID of item, which it adds if it is new.
func (p *Pool[T, ID]) Intern(item T) ID {
	id := p.lookup(item)
	if id == absent {
		p.items = append(p.items, item)
		p.indexed++
		id = ID(p.indexed)
		p.ids[item] = id
	}
	return id
}

func (p *Pool[T, ID]) lookup(item T) ID {
	if p.ids == nil {
		p.ids = make(map[T]ID, len(p.items))
	}
	for ; p.indexed < len(p.items); p.indexed++ {
		p.ids[p.items[p.indexed]] = ID(p.indexed + 1)
	}
	if id, ok := p.ids[item]; ok {
		return id
	}
	return absent
}

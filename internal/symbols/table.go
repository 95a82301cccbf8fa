// Package symbols interns what samples refer to: strings, functions, mappings,
// frames, label sets, and stacks as a tree of parent pointers.
//
// Each chunk has a Table of its own. IDs count up from 1 in order of first use, so
// a definition needs no ID on disk, and 0 always means none.
package symbols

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
	Stacks    StackPool
	Labels    Pool[Labels, LabelsID]

	scratch     []uint64 // for Extend
	latestNamed map[string]FunctionID
}

// String interns s. The empty string is 0.
func (t *Table) String(s string) StringID {
	if s == "" {
		return 0
	}
	return t.Strings.Intern(s)
}

// Function interns a function and its strings.
func (t *Table) Function(name, systemName, file string, startLine int64) FunctionID {
	// It is nearly always the only one of its name, which spares three lookups.
	id := t.latestNamed[name]
	if f := t.Functions.At(id); id != 0 && f.StartLine == startLine && t.Strings.At(f.File) == file && t.Strings.At(f.SystemName) == systemName {
		return id
	}
	id = t.Functions.Intern(Function{Name: t.String(name), SystemName: t.String(systemName), File: t.String(file), StartLine: startLine})
	if t.latestNamed == nil {
		t.latestNamed = map[string]FunctionID{}
	}
	t.latestNamed[t.Strings.At(t.Functions.At(id).Name)] = id
	return id
}

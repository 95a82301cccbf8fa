package pathsum

import (
	"cmp"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/wire"
)

// A FunctionID is a position in some Names.
type FunctionID uint32

// Names lists functions, and which of them call each other. The spans of a file share one.
type Names struct {
	list  []string
	ids   map[string]FunctionID
	calls map[call]bool
}

type call struct{ caller, callee FunctionID }

// NewNames returns Names with no functions.
func NewNames() *Names { return &Names{ids: map[string]FunctionID{}, calls: map[call]bool{}} }

// Name returns a function's name.
func (n *Names) Name(f FunctionID) string { return n.list[f] }

// Bytes returns the length of all names.
func (n *Names) Bytes() (total int64) {
	for _, name := range n.list {
		total += int64(len(name))
	}
	return total
}

// Intern returns the ID of a function, which it adds if it is new.
func (n *Names) Intern(name string) FunctionID {
	f, known := n.ids[name]
	if !known {
		f = FunctionID(len(n.list))
		n.ids[name], n.list = f, append(n.list, name)
	}
	return f
}

// InternBytes is Intern, and copies only a name that is new.
func (n *Names) InternBytes(name []byte) FunctionID {
	if f, known := n.ids[string(name)]; known {
		return f
	}
	return n.Intern(string(name))
}

// AddCall notes that one function calls another.
func (n *Names) AddCall(caller, callee FunctionID) { n.calls[call{caller, callee}] = true }

// Encode returns the functions and the calls, as a file of summaries holds them.
func (n *Names) Encode() (functions, calls []byte) {
	var e, c wire.Encoder
	e.Count(len(n.list))
	for _, name := range n.list {
		e.Text(name)
	}
	sorted := slices.SortedFunc(maps.Keys(n.calls), func(a, b call) int { return cmp.Or(cmp.Compare(a.caller, b.caller), cmp.Compare(a.callee, b.callee)) })
	c.Count(len(sorted))
	var before call
	for _, next := range sorted {
		c.Uvarint(uint64(next.caller - before.caller))
		c.Varint(int64(next.callee) - int64(before.callee))
		before = next
	}
	return e, c
}

package summary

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

func newNames() *Names { return &Names{ids: map[string]FunctionID{}, calls: map[call]bool{}} }

// Name returns a function's name.
func (n *Names) Name(f FunctionID) string { return n.list[f] }

// Intern returns the ID of a function, which it adds if it is new.
func (n *Names) Intern(name string) FunctionID {
	f, known := n.ids[name]
	if !known {
		f = FunctionID(len(n.list))
		n.ids[name], n.list = f, append(n.list, name)
	}
	return f
}

func (n *Names) encode() (functions, calls []byte) {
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

// A renaming turns a file's function IDs into a Workspace's. It adds a name only once it is
// used, so a rewritten file loses those that nothing refers to.
type renaming struct {
	to    *Names
	names [][]byte
	ids   []FunctionID // each plus one, or 0 if it has not been used
}

func (r *renaming) of(d *wire.Decoder, stored uint64) FunctionID {
	if r == nil { // the bytes are the workspace's own
		return FunctionID(stored)
	}
	if stored >= uint64(len(r.ids)) {
		d.Fail("it refers to a function that is not defined")
		return r.to.Intern("")
	}
	if r.ids[stored] == 0 {
		f, known := r.to.ids[string(r.names[stored])]
		if !known {
			f = r.to.Intern(string(r.names[stored]))
		}
		r.ids[stored] = f + 1
	}
	return r.ids[stored] - 1
}

// eachCall decodes a file's calls.
func (r *renaming) eachCall(d *wire.Decoder, visit func(caller, callee int)) {
	var caller, callee int64
	for range d.Count() {
		caller, callee = caller+int64(d.Uvarint32()), callee+d.Varint()
		if callee < 0 || max(caller, callee) >= int64(len(r.names)) {
			d.Fail("a call is of a function that is not defined")
			return
		}
		visit(int(caller), int(callee))
	}
}

package summary

import (
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/pathsum"
)

// A renaming turns a file's function IDs into a Workspace's. It adds a name only once it is
// used, so a rewritten file loses those that nothing refers to.
type renaming struct {
	to    *pathsum.Names
	names [][]byte
	ids   []pathsum.FunctionID // each plus one, or 0 if it has not been used
}

func (r *renaming) of(d *wire.Decoder, stored uint64) pathsum.FunctionID {
	if r == nil { // the bytes are the workspace's own
		return pathsum.FunctionID(stored)
	}
	if stored >= uint64(len(r.ids)) {
		d.Fail("it refers to a function that is not defined")
		return r.to.Intern("")
	}
	if r.ids[stored] == 0 {
		r.ids[stored] = r.to.InternBytes(r.names[stored]) + 1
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

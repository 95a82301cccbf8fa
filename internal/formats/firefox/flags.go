package firefox

// Newer versions have no null in these tables. A row's flags say which of its cells count.

// The flags of a frame.
const (
	frameHasAddress  = 1 << 1 // and a library
	frameHasCategory = 1 << 2
	frameHasLine     = 1 << 4
	frameHasColumn   = 1 << 5
)

// The flags of a function.
const (
	funcHasResource = 1 << 2
	funcHasSource   = 1 << 3
	funcHasLine     = 1 << 4
	funcHasColumn   = 1 << 5
)

// applyFlags puts null in the cells that do not count, as older versions have it.
func (r *processedReader) applyFlags(t *tables) {
	if f := &t.Frames; r.Meta.Version >= frameFlagsSince {
		r.rows("frameTable", f.Length, f.Func, f.Flags)
		keepFlagged(f.Flags, frameHasAddress, f.Address, f.Lib)
		keepFlagged(f.Flags, frameHasCategory, f.Category)
		keepFlagged(f.Flags, frameHasLine, f.Line)
		keepFlagged(f.Flags, frameHasColumn, f.Column)
	}
	if f := &t.Funcs; r.Meta.Version >= funcFlagsSince {
		r.rows("funcTable", f.Length, f.Name, f.Flags)
		keepFlagged(f.Flags, funcHasResource, f.Resource)
		keepFlagged(f.Flags, funcHasSource, f.Source)
		keepFlagged(f.Flags, funcHasLine, f.Line)
		keepFlagged(f.Flags, funcHasColumn, f.Column)
	}
}

func keepFlagged(flags column, flag int64, columns ...column) {
	for _, c := range columns {
		for row := range c {
			if orZero(flags.at(row))&flag == 0 {
				c[row] = null
			}
		}
	}
}

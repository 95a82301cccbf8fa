package objfile

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/profstore/profstore/store"
)

const (
	maxInlineDepth = 256
	// maxRanges bounds the lines and scopes of one unit, and of all that are kept decoded.
	maxRanges = 1 << 21
)

var errTooManyRanges = errors.New("a compilation unit has too many lines and scopes")

// debugInfo is a file's DWARF. A compilation unit is decoded when an address in it is asked for.
type debugInfo struct {
	data    *dwarf.Data
	entries spans[*dwarf.Entry] // of the units
	units   map[dwarf.Offset]*unit
	held    int // ranges in units
}

type unit struct {
	files     []*dwarf.LineFile
	rows      spans[place]
	functions spans[*scope]
	// enclosures has those of the functions of C++ that are declared with no linkage name.
	enclosures map[dwarf.Offset]*enclosure
}

type place struct{ file, line int32 }

// A scope is a function, or a call that was inlined into one.
type scope struct {
	entry   dwarf.Offset
	ranges  [][2]uint64
	call    place
	inlined []*scope
}

type span[T any] struct {
	start, end uint64
	value      T
}

type spans[T any] []span[T]

// add leaves out code that the linker has dropped, which it leaves at address 0.
func (s *spans[T]) add(value T, ranges ...[2]uint64) {
	for _, r := range ranges {
		if r[0] > 1 && r[0] < r[1] {
			*s = append(*s, span[T]{r[0], r[1], value})
		}
	}
}

func (s spans[T]) sort() {
	slices.SortFunc(s, func(a, b span[T]) int { return cmp.Compare(a.start, b.start) })
}

func (s spans[T]) at(address uint64) (value T, ok bool) {
	if i := sort.Search(len(s), func(i int) bool { return s[i].start > address }) - 1; i >= 0 && address < s[i].end {
		return s[i].value, true
	}
	return value, false
}

// readDebugInfo returns nil if there is no DWARF. Unlike the library, it reads nothing about variables.
func readDebugInfo(img *image) (*debugInfo, error) {
	if !hasBytes(img.Section(".debug_info")) {
		return nil, nil
	}
	names := []string{"abbrev", "info", "line", "ranges", "str", "addr", "line_str", "str_offsets", "rnglists"}
	var total uint64
	for _, name := range names {
		if s := img.Section(".debug_" + name); hasBytes(s) {
			total += min(s.Size, maxTableBytes+1)
		}
	}
	if total > maxTableBytes {
		return nil, errTooLarge
	}
	sections := map[string][]byte{}
	var err error
	for _, name := range names {
		if sections[name], err = img.section(img.Section(".debug_" + name)); err != nil {
			return nil, err
		}
	}
	d := &debugInfo{units: map[dwarf.Offset]*unit{}}
	if d.data, err = dwarf.New(sections["abbrev"], nil, nil, sections["info"], sections["line"], nil, sections["ranges"], sections["str"]); err != nil {
		return nil, err
	}
	for _, name := range names[5:] { // those that DWARF 5 added
		if err := d.data.AddSection(".debug_"+name, sections[name]); err != nil {
			return nil, err
		}
	}
	return d, d.listUnits(len(sections["info"]))
}

func (d *debugInfo) listUnits(infoBytes int) error {
	defer func() { d.entries.sort() }()
	r := d.data.Reader()
	for range infoBytes { // the library can stand still on damage
		entry, err := r.Next()
		if entry == nil {
			return err
		}
		if entry.Tag == dwarf.TagCompileUnit || entry.Tag == dwarf.TagSkeletonUnit {
			ranges, _ := d.data.Ranges(entry) // the other units may be sound
			if d.entries.add(entry, ranges...); len(d.entries) > maxRanges {
				return errTooManyRanges
			}
			if entry.Tag == dwarf.TagCompileUnit {
				r.SkipChildren() // which is a jump, for this tag alone
			}
		}
	}
	return nil
}

// lines returns the functions at an address, innermost first, by their linkage names.
func (d *debugInfo) lines(address uint64) (lines []store.Line, err error) {
	if d == nil {
		return nil, nil
	}
	entry, ok := d.entries.at(address)
	if !ok {
		return nil, nil
	}
	u, err := d.unit(entry)
	here, _ := u.rows.at(address)
	function, _ := u.functions.at(address)
	var outer store.Line
	if function != nil {
		outer = d.describe(u, function.entry)
	}
	for s := function.inlinedAt(address); s != nil; s = s.inlinedAt(address) {
		inner := d.describe(u, s.entry)
		if inner.Function == "" { // its name is in a supplementary file
			here = s.call
			break
		}
		lines, outer = append(lines, u.at(outer, s.call)), inner
	}
	if function == nil && here.line == 0 {
		return nil, err
	}
	lines = append(lines, u.at(outer, here))
	slices.Reverse(lines)
	return lines, err
}

func (u *unit) at(function store.Line, p place) store.Line {
	if function.Line = int64(p.line); p.line > 0 && p.file >= 0 && int(p.file) < len(u.files) && u.files[p.file] != nil {
		function.File = u.files[p.file].Name
	}
	return function
}

func (s *scope) inlinedAt(address uint64) *scope {
	if s == nil {
		return nil
	}
	for _, inner := range s.inlined {
		if slices.ContainsFunc(inner.ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			return inner
		}
	}
	return nil
}

// describe returns a function's whole name and its first line.
func (d *debugInfo) describe(u *unit, offset dwarf.Offset) store.Line {
	l, declared := d.declaration(offset)
	if l.Function != "" && !isMangled(l.Function) {
		l.Function = d.qualify(u, l.Function, declared)
	}
	return l
}

// declaration returns a function's name and first line, which may be with its declaration, and where that is.
func (d *debugInfo) declaration(offset dwarf.Offset) (l store.Line, declared dwarf.Offset) {
	const maxReferences, mipsLinkageName = 8, 0x2007
	var linkage string
	r := d.data.Reader()
	for range maxReferences {
		r.Seek(offset)
		e, _ := r.Next()
		if e == nil {
			break
		}
		declared, linkage = offset, cmp.Or(linkage, text(e, dwarf.AttrLinkageName), text(e, mipsLinkageName))
		l.Function, l.StartLine = cmp.Or(l.Function, text(e, dwarf.AttrName)), cmp.Or(l.StartLine, int64(number(e, dwarf.AttrDeclLine)))
		var ok bool
		if offset, ok = e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); !ok {
			if offset, ok = e.Val(dwarf.AttrSpecification).(dwarf.Offset); !ok {
				break
			}
		}
	}
	if isMangled(linkage) { // in C it is only an alias
		l.Function = linkage
	}
	return l, declared
}

func isMangled(name string) bool { return len(name) > 2 && (name[:2] == "_Z" || name[:2] == "_R") }

func text(e *dwarf.Entry, a dwarf.Attr) string {
	s, _ := e.Val(a).(string)
	return s
}

func number(e *dwarf.Entry, a dwarf.Attr) int32 {
	n, _ := e.Val(a).(int64)
	return int32(n)
}

// unit returns what could be decoded of a unit. Its error is returned only once.
func (d *debugInfo) unit(entry *dwarf.Entry) (*unit, error) {
	if u := d.units[entry.Offset]; u != nil {
		return u, nil
	}
	if d.held > maxRanges {
		d.units, d.held = map[dwarf.Offset]*unit{}, 0
	}
	u := &unit{enclosures: map[dwarf.Offset]*enclosure{}}
	d.units[entry.Offset] = u
	err := cmp.Or(catch(func() error { return u.readLines(d.data, entry) }), catch(func() error { return u.readScopes(d.data, entry) }))
	u.rows.sort()
	u.functions.sort()
	d.held += len(u.rows) + len(u.functions) + len(u.enclosures)
	return u, err
}

func (u *unit) readLines(data *dwarf.Data, entry *dwarf.Entry) error {
	r, err := data.LineReader(entry)
	if r == nil {
		return err
	}
	u.files = r.Files()
	numbers := make(map[*dwarf.LineFile]int32, len(u.files))
	for i, file := range u.files {
		numbers[file] = int32(i)
	}
	var dropped bool
	for row, last := (dwarf.LineEntry{}), (dwarf.LineEntry{EndSequence: true}); len(u.rows) < maxRanges; last = row {
		if err := r.Next(&row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if last.EndSequence {
			dropped = row.Address == 0
		} else if !dropped {
			u.rows.add(place{numbers[last.File], int32(last.Line)}, [2]uint64{last.Address, row.Address})
		}
	}
	return errTooManyRanges
}

func (u *unit) readScopes(data *dwarf.Data, root *dwarf.Entry) error {
	r := data.Reader()
	r.Seek(root.Offset)
	type level struct {
		scope  *scope // the innermost around the entries of this level
		depth  int
		within *enclosure
	}
	levels, qualifies := []level{{}}, isCPlusPlus(root)
	for held := 0; held < maxRanges && len(levels) < maxRanges; {
		e, err := r.Next()
		if e == nil {
			return err
		}
		around := levels[len(levels)-1]
		switch inlined := e.Tag == dwarf.TagInlinedSubroutine && around.scope != nil && around.depth < maxInlineDepth; {
		case e.Tag == 0:
			levels = levels[:len(levels)-1]
		case e.Tag == dwarf.TagSubprogram || inlined:
			s := &scope{entry: e.Offset, call: place{number(e, dwarf.AttrCallFile), number(e, dwarf.AttrCallLine)}}
			s.ranges, _ = data.Ranges(e) // the others may be sound
			if held += len(s.ranges); inlined {
				around.scope.inlined = append(around.scope.inlined, s)
				around.scope, around.depth = s, around.depth+1
			} else {
				u.functions.add(s, s.ranges...)
				around.scope, around.depth = s, 0
				if around.within != nil && e.Val(dwarf.AttrName) != nil && e.Val(dwarf.AttrLinkageName) == nil {
					u.enclosures[e.Offset], held = around.within, held+1
				}
			}
		}
		if e.Children {
			if qualifies {
				around.within = enter(around.within, e)
			}
			levels = append(levels, around)
		}
		if len(levels) <= 1 {
			return nil
		}
	}
	return errTooManyRanges
}

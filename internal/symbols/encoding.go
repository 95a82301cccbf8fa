package symbols

import (
	"slices"

	"github.com/profstore/profstore/internal/wire"
)

// extendable is what encoding needs of a Pool of any type.
type extendable interface {
	Len() int
	writtenLen() int
	setLen(int)
}

func (p *Pool[T, ID]) writtenLen() int { return p.written }

func (p *Pool[T, ID]) setLen(n int) {
	if n > cap(p.items) { // spare capacity costs nothing until it is touched, and each copy does
		p.items = append(make([]T, 0, max(n, 4*cap(p.items))), p.items...)
	}
	// New items are cleared too: a fresh page that is read before it is written faults twice.
	clear(p.items[min(n, len(p.items)):max(n, len(p.items))])
	p.items = p.items[:n]
}

func (p *Pool[T, ID]) pending() []T { return p.items[p.written:] }

// pools lists the pools in the order of the format.
func (t *Table) pools() [7]extendable {
	return [...]extendable{&t.Strings, &t.Functions, &t.Mappings, &t.Lines, &t.Frames, &t.Stacks, &t.Labels}
}

// HasPending reports whether anything was interned since MarkWritten.
func (t *Table) HasPending() bool {
	return len(t.Strings.pending())+len(t.Functions.pending())+len(t.Mappings.pending())+len(t.Lines.pending())+
		len(t.Frames.pending())+len(t.Stacks.pending())+len(t.Labels.pending()) > 0
}

// MarkWritten notes that the chunk now defines everything in the table.
func (t *Table) MarkWritten() {
	t.Strings.written, t.Functions.written = t.Strings.Len(), t.Functions.Len()
	t.Mappings.written, t.Lines.written, t.Frames.written = t.Mappings.Len(), t.Lines.Len(), t.Frames.Len()
	t.Stacks.written, t.Labels.written = t.Stacks.Len(), t.Labels.Len()
}

// EncodePending appends the definitions of all that was interned since MarkWritten.
func (t *Table) EncodePending(e *wire.Encoder) {
	var body wire.Encoder
	var present byte
	for i, p := range t.pools() {
		if p.Len() > p.writtenLen() {
			present |= 1 << i
			body.Count(p.writtenLen())
			body.Count(p.Len() - p.writtenLen())
		}
	}
	t.columns(&coder{e: &body})
	e.Byte(present)
	e.Pack(body)
}

// Extend adds the definitions that EncodePending wrote. If they are malformed, or do
// not follow on from the table's, it fails d and leaves the table as it was.
func (t *Table) Extend(d *wire.Decoder) {
	present := d.Byte()
	d.Unpack()
	for i, p := range t.pools() {
		if present&(1<<i) == 0 {
			continue
		}
		if d.Uvarint() != uint64(p.Len()) {
			d.Fail("the symbols before these are lost")
		}
		p.setLen(p.Len() + d.Count())
	}
	c := coder{d: d, scratch: t.scratch}
	t.columns(&c)
	t.scratch = c.scratch
	if d.Err() != nil {
		for _, p := range t.pools() {
			p.setLen(p.writtenLen())
		}
	}
	t.MarkWritten()
}

// A coder either writes the fields that it is given or reads into them, so that the
// layout is stated once. It has an encoder or a decoder.
type coder struct {
	e       *wire.Encoder
	d       *wire.Decoder
	scratch []uint64
}

// columns codes the pending items a field at a time. Like values side by side, and
// IDs as differences from the likeliest one, are what make them compress.
func (t *Table) columns(c *coder) {
	strings := t.Strings.Len()
	for i, s := range t.Strings.pending() {
		if c.e != nil {
			c.e.Text(s)
		} else {
			t.Strings.pending()[i] = c.d.Text()
		}
	}

	functions := t.Functions.pending()
	rising(c, functions, strings, func(f *Function) *StringID { return &f.Name })
	rising(c, functions, strings, func(f *Function) *StringID { return &f.SystemName })
	plain(c, functions, strings, func(f *Function) *StringID { return &f.File })
	numbers(c, functions, func(f *Function) *int64 { return &f.StartLine })

	mappings := t.Mappings.pending()
	plain(c, mappings, strings, func(m *Mapping) *StringID { return &m.File })
	plain(c, mappings, strings, func(m *Mapping) *StringID { return &m.BuildID })
	numbers(c, mappings, func(m *Mapping) *uint64 { return &m.Offset })
	numbers(c, mappings, func(m *Mapping) *uint64 { return &m.Size })
	numbers(c, mappings, func(m *Mapping) *uint32 { return &m.Flags })
	numbers(c, mappings, func(m *Mapping) *uint32 { return &m.Twin })

	lines := t.Lines.pending()
	links(c, &t.Lines, func(l *Line) *LineID { return &l.InlinedInto })
	rising(c, lines, t.Functions.Len(), func(l *Line) *FunctionID { return &l.Function })
	numbers(c, lines, func(l *Line) *int64 { return &l.Line })
	numbers(c, lines, func(l *Line) *int64 { return &l.Column })

	frames := t.Frames.pending()
	numbers(c, frames, func(f *Frame) *uint64 { return &f.Address })
	plain(c, frames, t.Mappings.Len(), func(f *Frame) *MappingID { return &f.Mapping })
	rising(c, frames, t.Lines.Len(), func(f *Frame) *LineID { return &f.Innermost })
	plain(c, frames, strings, func(f *Frame) *StringID { return &f.Category })
	flags(c, frames, func(f *Frame) *bool { return &f.Folded })

	links(c, &t.Stacks.Pool, func(s *Stack) *StackID { return &s.Caller })
	plain(c, t.Stacks.pending(), t.Frames.Len(), func(s *Stack) *FrameID { return &s.Frame })

	labels := t.Labels.pending()
	links(c, &t.Labels, func(l *Labels) *LabelsID { return &l.Rest })
	plain(c, labels, strings, func(l *Labels) *StringID { return &l.Key })
	rising(c, labels, strings, func(l *Labels) *StringID { return &l.Text })
	flags(c, labels, func(l *Labels) *bool { return &l.Numeric })
	numbers(c, labels, func(l *Labels) *int64 { return &l.Number })
}

// read returns the next n numbers, still in zigzag form, which are valid until the next call.
func (c *coder) read(n int) []uint64 {
	c.scratch = slices.Grow(c.scratch[:0], n)[:n]
	c.d.Uvarints(c.scratch)
	return c.scratch
}

// check returns v as an ID, or fails if no entry has it.
func (c *coder) check(v int64, highest int) uint32 {
	if uint64(v) > uint64(highest) {
		c.d.Fail("a symbol refers to one that is not defined")
		return 0
	}
	return uint32(v)
}

func numbers[T any, N int64 | uint64 | uint32](c *coder, items []T, field func(*T) *N) {
	if c.e != nil {
		for i := range items {
			c.e.Varint(int64(*field(&items[i])))
		}
		return
	}
	for i, v := range c.read(len(items)) {
		*field(&items[i]) = N(wire.Unzigzag(v))
	}
}

func flags[T any](c *coder, items []T, field func(*T) *bool) {
	for i := range items {
		if c.e != nil {
			c.e.Bool(*field(&items[i]))
		} else {
			*field(&items[i]) = c.d.Bool()
		}
	}
}

// plain codes IDs as they are.
func plain[T any, ID ~uint32](c *coder, items []T, highest int, field func(*T) *ID) {
	if c.e != nil {
		for i := range items {
			c.e.Varint(int64(*field(&items[i])))
		}
		return
	}
	for i, v := range c.read(len(items)) {
		*field(&items[i]) = ID(c.check(wire.Unzigzag(v), highest))
	}
}

// rising codes each ID as its difference from the one before it.
func rising[T any, ID ~uint32](c *coder, items []T, highest int, field func(*T) *ID) {
	var before int64
	if c.e != nil {
		for i := range items {
			id := int64(*field(&items[i]))
			c.e.Varint(id - before)
			before = id
		}
		return
	}
	for i, v := range c.read(len(items)) {
		before += wire.Unzigzag(v)
		*field(&items[i]) = ID(c.check(before, highest))
	}
}

// links codes references to earlier items of the same pool by distance, with 0 for
// none. Pointing only backwards rules out cycles.
func links[T comparable, ID ~uint32](c *coder, p *Pool[T, ID], field func(*T) *ID) {
	items, first := p.pending(), p.written+1
	if c.e != nil {
		for i := range items {
			c.e.Varint(int64((first + i - int(*field(&items[i]))) % (first + i)))
		}
		return
	}
	for i, distance := range c.read(len(items)) {
		if distance != 0 {
			*field(&items[i]) = ID(c.check(int64(first+i)-wire.Unzigzag(distance), first+i-1))
		}
	}
}

package symbols

import "github.com/profstore/profstore/internal/wire"

// extendable is what encoding needs of a Pool of any type.
type extendable interface {
	Len() int
	writtenLen() int
	setLen(int)
}

func (p *Pool[T, ID]) writtenLen() int { return p.written }

func (p *Pool[T, ID]) setLen(n int) {
	p.items = append(p.items[:min(n, len(p.items))], make([]T, max(n-len(p.items), 0))...)
}

func (p *Pool[T, ID]) pending() []T { return p.items[p.written:] }

// pools lists the pools in the order of the format.
func (t *Table) pools() [7]extendable {
	return [...]extendable{&t.Strings, &t.Functions, &t.Mappings, &t.Lines, &t.Frames, &t.Stacks, &t.Labels}
}

// HasPending reports whether anything was interned since MarkWritten.
func (t *Table) HasPending() bool {
	for _, p := range t.pools() {
		if p.Len() > p.writtenLen() {
			return true
		}
	}
	return false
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
	t.columns(&encoder{&body})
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
	t.columns(&decoder{d})
	if d.Err() != nil {
		for _, p := range t.pools() {
			p.setLen(p.writtenLen())
		}
	}
	t.MarkWritten()
}

// A coder either writes the field that it is given or reads into it, so that the
// layout is stated once.
type coder interface {
	text(*string)
	flag(*bool)
	signed(*int64)
	unsigned(*uint64)
	// offset codes v as its difference from base, and holds it to at most limit.
	offset(v *uint32, base, limit uint32)
}

// columns codes the pending items a field at a time. Like values side by side, and
// IDs as differences from the likeliest one, are what make them compress.
func (t *Table) columns(c coder) {
	strings := t.Strings.Len()
	each(t.Strings.pending(), c.text)

	functions := t.Functions.pending()
	rising(c, functions, strings, func(f *Function) *StringID { return &f.Name })
	each(functions, func(f *Function) { c.offset((*uint32)(&f.SystemName), uint32(f.Name), uint32(strings)) })
	plain(c, functions, strings, func(f *Function) *StringID { return &f.File })
	each(functions, func(f *Function) { c.signed(&f.StartLine) })

	mappings := t.Mappings.pending()
	plain(c, mappings, strings, func(m *Mapping) *StringID { return &m.File })
	plain(c, mappings, strings, func(m *Mapping) *StringID { return &m.BuildID })
	each(mappings, func(m *Mapping) { c.unsigned(&m.Offset) })
	each(mappings, func(m *Mapping) { c.unsigned(&m.Size) })
	each(mappings, func(m *Mapping) { c.offset(&m.Flags, 0, absent) })
	each(mappings, func(m *Mapping) { c.offset(&m.Twin, 0, absent) })

	lines := t.Lines.pending()
	links(c, &t.Lines, func(l *Line) *LineID { return &l.InlinedInto })
	rising(c, lines, t.Functions.Len(), func(l *Line) *FunctionID { return &l.Function })
	each(lines, func(l *Line) { c.signed(&l.Line) })
	each(lines, func(l *Line) { c.signed(&l.Column) })

	frames := t.Frames.pending()
	each(frames, func(f *Frame) { c.unsigned(&f.Address) })
	plain(c, frames, t.Mappings.Len(), func(f *Frame) *MappingID { return &f.Mapping })
	rising(c, frames, t.Lines.Len(), func(f *Frame) *LineID { return &f.Innermost })
	plain(c, frames, strings, func(f *Frame) *StringID { return &f.Category })
	each(frames, func(f *Frame) { c.flag(&f.Folded) })

	links(c, &t.Stacks, func(s *Stack) *StackID { return &s.Caller })
	plain(c, t.Stacks.pending(), t.Frames.Len(), func(s *Stack) *FrameID { return &s.Frame })

	labels := t.Labels.pending()
	links(c, &t.Labels, func(l *Labels) *LabelsID { return &l.Rest })
	plain(c, labels, strings, func(l *Labels) *StringID { return &l.Key })
	rising(c, labels, strings, func(l *Labels) *StringID { return &l.Text })
	each(labels, func(l *Labels) { c.flag(&l.Numeric) })
	each(labels, func(l *Labels) { c.signed(&l.Number) })
}

func each[T any](items []T, code func(*T)) {
	for i := range items {
		code(&items[i])
	}
}

// plain codes IDs as they are.
func plain[T any, ID ~uint32](c coder, items []T, limit int, field func(*T) *ID) {
	var v uint32
	each(items, func(item *T) {
		v = uint32(*field(item))
		c.offset(&v, 0, uint32(limit))
		*field(item) = ID(v)
	})
}

// rising codes each ID against the one before it.
func rising[T any, ID ~uint32](c coder, items []T, limit int, field func(*T) *ID) {
	var v, before uint32
	each(items, func(item *T) {
		v = uint32(*field(item))
		c.offset(&v, before, uint32(limit))
		*field(item), before = ID(v), v
	})
}

// links codes references to earlier items of the same pool by distance, with 0 for
// none. Pointing only backwards rules out cycles.
func links[T comparable, ID ~uint32](c coder, p *Pool[T, ID], field func(*T) *ID) {
	self := uint32(p.written)
	var distance uint32
	each(p.pending(), func(item *T) {
		self++
		distance = (self - uint32(*field(item))) % self
		c.offset(&distance, 0, self-1)
		*field(item) = ID((self - distance) % self)
	})
}

type encoder struct{ *wire.Encoder }

func (e *encoder) text(v *string)                   { e.Text(*v) }
func (e *encoder) flag(v *bool)                     { e.Bool(*v) }
func (e *encoder) signed(v *int64)                  { e.Varint(*v) }
func (e *encoder) unsigned(v *uint64)               { e.Uvarint(*v) }
func (e *encoder) offset(v *uint32, base, _ uint32) { e.Varint(int64(*v) - int64(base)) }

type decoder struct{ *wire.Decoder }

func (d *decoder) text(v *string)     { *v = d.Text() }
func (d *decoder) flag(v *bool)       { *v = d.Bool() }
func (d *decoder) signed(v *int64)    { *v = d.Varint() }
func (d *decoder) unsigned(v *uint64) { *v = d.Uvarint() }

func (d *decoder) offset(v *uint32, base, limit uint32) {
	n := int64(base) + d.Varint()
	if n < 0 || n > int64(limit) {
		d.Fail("a symbol refers to one that is not defined")
		n = 0
	}
	*v = uint32(n)
}

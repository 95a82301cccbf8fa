package index

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/wire"
)

// layout numbers the encoding of an entry. An entry in any other is ignored and then
// replaced, so it may change freely.
const layout = 4

func (n ChunkNumber) key() []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

func (c *Chunk) encode() []byte {
	e := wire.Encoder{layout}
	e.Uvarint(uint64(c.Number))
	e.Varint(c.Created)
	e.Uvarint(uint64(c.End))
	e.Count(len(c.Sessions))
	for _, s := range c.Sessions {
		e.Uvarint(uint64(s.ID))
		e.Bytes(s.Header)
		e.Uvarint(uint64(s.Last))
		e.Bool(s.Ended)
		e.Varint(s.EndTime - c.Created)
		e.Bytes(s.Ending)
		s.Times.encode(&e, c.Created)
		for _, n := range s.Counts.fields() {
			e.Uvarint(*n)
		}
		e.Count(len(s.Series))
		for _, id := range s.Series {
			e.Uvarint(uint64(id))
		}
		e.Count(len(s.MarkerTags))
		for _, tag := range s.MarkerTags {
			e.Uvarint(uint64(tag))
		}
		s.Halves.encode(&e, c.Created)
		e.Count(len(s.Traces))
		for _, t := range s.Traces {
			e.Uvarints(uint64(t.Offset), uint64(t.Bytes))
			t.Times.encode(&e, c.Created)
		}
	}
	e.Count(len(c.Series))
	for _, definition := range c.Series {
		e.Bytes(definition)
	}
	e.Count(len(c.MarkerTypes))
	for _, tag := range slices.Sorted(maps.Keys(c.MarkerTypes)) {
		e.Uvarint(uint64(tag))
		e.Text(c.MarkerTypes[tag])
	}
	e.Count(len(c.Spans))
	for _, span := range c.Spans {
		e.Uvarint(uint64(span.Offset))
		e.Uvarint(uint64(span.Kinds))
		e.Uvarint(uint64(span.Tags))
		span.Times.encode(&e, c.Created)
		e.Varint(span.Longest)
	}
	e.AppendChecksum()
	return e
}

// Equal reports whether two entries say the same.
func (c *Chunk) Equal(other *Chunk) bool { return bytes.Equal(c.encode(), other.encode()) }

// decode returns the entry in value, which it copies, or nil if that is unsound.
func decode(value []byte) *Chunk {
	body, ok := wire.CutChecksum(value)
	if !ok {
		return nil
	}
	decoder := wire.NewDecoder(bytes.Clone(body))
	d := &decoder
	if d.Byte() != layout {
		return nil
	}
	c := &Chunk{Number: ChunkNumber(d.Uvarint32()), Created: d.Varint(), End: d.Uvarint32()}
	var seriesIDs []SeriesID
	var tags []MarkerTag
	c.Sessions = wire.List(d, func() Session {
		s := Session{ID: SessionID(d.Uvarint()), Header: d.Bytes(), Last: d.Uvarint32(), Ended: d.Bool(), EndTime: c.Created + d.Varint()}
		if ending := d.Bytes(); len(ending) > 0 {
			s.Ending = ending
		}
		s.Times = decodeRange(d, c.Created)
		for _, n := range s.Counts.fields() {
			*n = d.Uvarint()
		}
		s.Series = decodeIDs(d, &seriesIDs)
		s.MarkerTags = decodeIDs(d, &tags)
		s.Halves = decodeHalves(d, c.Created)
		s.Traces = wire.List(d, func() Trace {
			return Trace{Offset: d.Uvarint32(), Bytes: d.Uvarint32(), Times: decodeRange(d, c.Created)}
		})
		return s
	})
	c.Series = wire.List(d, d.Bytes)
	if n := d.Count(); n > 0 {
		c.MarkerTypes = make(map[MarkerTag]string, n)
		for range n {
			tag := MarkerTag(d.Uvarint32())
			c.MarkerTypes[tag] = d.Text()
		}
	}
	c.Spans = wire.List(d, func() Span {
		return Span{Offset: d.Uvarint32(), Kinds: KindSet(d.Uvarint()), Tags: TagSet(d.Uvarint()), Times: decodeRange(d, c.Created), Longest: d.Varint()}
	})
	if d.Err() != nil || !c.definesItsSeries() {
		return nil
	}
	return c
}

// decodeIDs reads a list into the end of slab, which spares each session an allocation.
func decodeIDs[ID ~uint32](d *wire.Decoder, slab *[]ID) []ID {
	first := len(*slab)
	for range d.Count() {
		*slab = append(*slab, ID(d.Uvarint32()))
	}
	if len(*slab) == first {
		return nil
	}
	return slices.Clip((*slab)[first:])
}

func (c *Chunk) definesItsSeries() bool {
	return !slices.ContainsFunc(c.Sessions, func(s Session) bool {
		return len(s.Series) > 0 && int64(slices.Max(s.Series)) >= int64(len(c.Series))
	})
}

func (c *Counts) fields() [5]*uint64 {
	return [...]*uint64{&c.Profiles, &c.Samples, &c.Markers, &c.Counters, &c.Raw}
}

func (r Range) encode(e *wire.Encoder, origin int64) {
	e.Bool(r.Empty())
	if !r.Empty() {
		e.Varint(r.Min - origin)
		e.Varint(r.Max - r.Min)
	}
}

func decodeRange(d *wire.Decoder, origin int64) Range {
	if d.Bool() {
		return NoTime()
	}
	first := origin + d.Varint()
	return Range{Min: first, Max: first + d.Varint()}
}

package record

import (
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/model"
)

// A ProfileHead is the part of a profile record that is not compressed.
type ProfileHead struct {
	Index    model.BlockIndex
	Session  model.SessionID
	Series   index.SeriesID
	Time     int64
	Duration time.Duration

	// Base is the offset, in the same chunk, of the profile that the rows are changes
	// from, or 0 if they are whole values. No profile is the base of two.
	Base uint32
	// OwnGrowth says that the growth of cumulative values follows the rows. Otherwise
	// the rows are that growth.
	OwnGrowth bool
}

// A ProfileBody is the rest of the record.
type ProfileBody struct {
	Period   int64
	Comments []symbols.StringID
	Mappings []LoadedMapping
	Rows     tally.Rows
	Growth   tally.Rows
}

// ProfileEntry returns the record of a profile.
func ProfileEntry(h *ProfileHead, b *ProfileBody) []byte {
	e := NewEntry(KindProfile, h.Session)
	e.Uvarint(uint64(h.Series) + 1)
	e.Varint(h.Time)
	e.Varint(int64(h.Duration))
	e.Uvarint(uint64(h.Base))
	e.Bool(h.OwnGrowth)

	var body wire.Encoder
	body.Varint(b.Period)
	body.Count(len(b.Comments))
	for _, id := range b.Comments {
		body.Uvarint(uint64(id))
	}
	body.Count(len(b.Mappings))
	for _, m := range b.Mappings {
		body.Uvarint(uint64(m.ID))
		body.Uvarint(m.Start)
	}
	b.Rows.Encode(&body)
	if h.OwnGrowth {
		b.Growth.Encode(&body)
	}
	e.Pack(body)
	return e
}

// ProfileHead reads the head of a profile in a chunk that defines so many series.
func (r *Record) ProfileHead(definedSeries int) ProfileHead {
	return ProfileHead{
		Index: r.Index, Session: r.Session(), Series: r.SeriesID(definedSeries),
		Time: r.Varint(), Duration: time.Duration(r.Varint()), Base: r.Uvarint32(), OwnGrowth: r.Bool(),
	}
}

// SeriesID reads the ID of a series, and returns its position.
func (r *Record) SeriesID(defined int) index.SeriesID {
	id := reference[index.SeriesID](r, defined)
	if id == 0 {
		r.Fail("it has no series")
		return 0
	}
	return id - 1
}

// reference reads an ID, which must not exceed the highest that is defined.
func reference[ID ~uint32](r *Record, highest int) ID {
	id := r.Uvarint32()
	if int64(id) > int64(highest) {
		r.Fail("it refers to a definition that is lost")
		return 0
	}
	return ID(id)
}

// ProfileBody reads what follows the head.
func (r *Record) ProfileBody(h *ProfileHead, width int, table *symbols.Table) ProfileBody {
	r.Unpack()
	b := ProfileBody{Period: r.Varint()}
	b.Comments = wire.List(&r.Decoder, func() symbols.StringID { return reference[symbols.StringID](r, table.Strings.Len()) })
	b.Mappings = wire.List(&r.Decoder, func() LoadedMapping {
		return LoadedMapping{reference[symbols.MappingID](r, table.Mappings.Len()), r.Uvarint()}
	})
	b.Rows = tally.Decode(&r.Decoder, width, table)
	b.Growth = b.Rows
	if h.OwnGrowth {
		b.Growth = tally.Decode(&r.Decoder, width, table)
	}
	return b
}

// An Ancestor is a stored profile that the next of its lineage is compared with.
type Ancestor struct {
	Session model.SessionID
	Index   model.BlockIndex
	Time    int64
	Table   *symbols.Table // only for cumulative values, since it keeps a whole chunk's symbols alive
	Rows    tally.Rows
}

package store

import (
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/internal/wire"
)

// A profileHead is the part of a profile record that is not compressed.
type profileHead struct {
	index    BlockIndex
	session  SessionID
	series   index.SeriesID
	time     int64
	duration time.Duration

	// base is the offset, in the same chunk, of the profile that the rows are changes
	// from, or 0 if they are whole values. No profile is the base of two.
	base uint32
	// ownGrowth says that the growth of cumulative values follows the rows. Otherwise
	// the rows are that growth.
	ownGrowth bool
}

// A profileBody is the rest of the record.
type profileBody struct {
	period   int64
	comments []symbols.StringID
	mappings []loadedMapping
	rows     tally.Rows
	growth   tally.Rows
}

func profileEntry(h *profileHead, b *profileBody) []byte {
	e := newEntry(kindProfile, h.session)
	e.Uvarint(uint64(h.series) + 1)
	e.Varint(h.time)
	e.Varint(int64(h.duration))
	e.Uvarint(uint64(h.base))
	e.Bool(h.ownGrowth)

	var body wire.Encoder
	body.Varint(b.period)
	body.Count(len(b.comments))
	for _, id := range b.comments {
		body.Uvarint(uint64(id))
	}
	body.Count(len(b.mappings))
	for _, m := range b.mappings {
		body.Uvarint(uint64(m.id))
		body.Uvarint(m.start)
	}
	b.rows.Encode(&body)
	if h.ownGrowth {
		b.growth.Encode(&body)
	}
	e.Pack(body)
	return e
}

// profileHead reads the head of a profile in a chunk that defines so many series.
func (r *record) profileHead(definedSeries int) profileHead {
	return profileHead{
		index: r.index, session: r.session(), series: r.seriesID(definedSeries),
		time: r.Varint(), duration: time.Duration(r.Varint()), base: r.Uvarint32(), ownGrowth: r.Bool(),
	}
}

// seriesID reads the ID of a series, and returns its position.
func (r *record) seriesID(defined int) index.SeriesID {
	id := reference[index.SeriesID](r, defined)
	if id == 0 {
		r.Fail("it has no series")
		return 0
	}
	return id - 1
}

// reference reads an ID, which must not exceed the highest that is defined.
func reference[ID ~uint32](r *record, highest int) ID {
	id := r.Uvarint32()
	if int64(id) > int64(highest) {
		r.Fail("it refers to a definition that is lost")
		return 0
	}
	return ID(id)
}

// profileBody reads what follows the head.
func (r *record) profileBody(h *profileHead, width int, table *symbols.Table) profileBody {
	r.Unpack()
	b := profileBody{period: r.Varint()}
	b.comments = wire.List(&r.Decoder, func() symbols.StringID { return reference[symbols.StringID](r, table.Strings.Len()) })
	b.mappings = wire.List(&r.Decoder, func() loadedMapping {
		return loadedMapping{reference[symbols.MappingID](r, table.Mappings.Len()), r.Uvarint()}
	})
	b.rows = tally.Decode(&r.Decoder, width, table)
	b.growth = b.rows
	if h.ownGrowth {
		b.growth = tally.Decode(&r.Decoder, width, table)
	}
	return b
}

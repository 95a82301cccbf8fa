package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A file's directory describes its parts, and says in which section each blob is. Blobs of one
// sort share a section, so that a question unpacks only what it needs.
type directoryEncoder struct {
	wire.Encoder
	series   [][]byte
	sections []wire.Encoder
	numbers  map[sectionKey]int
}

type sectionKey struct {
	sort    string
	lineage record.Lineage
	column  int
}

func (e *directoryEncoder) blob(key sectionKey, data []byte) {
	if len(data) == 0 {
		e.Count(0)
		return
	}
	if e.numbers[key] == 0 {
		e.sections = append(e.sections, nil)
		e.numbers[key] = len(e.sections)
	}
	e.Count(e.numbers[key])
	e.sections[e.numbers[key]-1].Bytes(data)
}

type directoryDecoder struct {
	wire.Decoder
	file   *File
	series []*record.Series
	blobs  []int // by section: how many have been met
}

func (d *directoryDecoder) blob() blob {
	section := int(d.Uvarint32()) - 1
	if section >= len(d.blobs) {
		d.Fail("a blob is in a section that does not exist")
	}
	if section < 0 || d.Err() != nil {
		return blob{}
	}
	d.blobs[section]++
	return blob{file: d.file, section: section, position: d.blobs[section] - 1}
}

func encodeRange(e *wire.Encoder, r index.Range) {
	if e.Bool(!r.Empty()); !r.Empty() {
		e.Varint(r.Min)
		e.Uvarint(uint64(r.Max - r.Min))
	}
}

func decodeRange(d *wire.Decoder) index.Range {
	if !d.Bool() {
		return index.NoTime()
	}
	least := d.Varint()
	return index.Range{Min: least, Max: least + int64(d.Uvarint())}
}

func encodeList[T any](e *wire.Encoder, items []T, item func(T)) {
	e.Count(len(items))
	for _, v := range items {
		item(v)
	}
}

func (e *directoryEncoder) part(p *Part) {
	e.Bytes(p.Header.Entry(p.Session)[1:])
	c := p.Counts
	e.Uvarints(uint64(p.After), uint64(p.Through), c.Profiles, c.Samples, c.Markers, c.Counters, c.Raw, uint64(p.Status))
	for _, r := range []index.Range{p.Lifetime, p.Times, p.Deleted} {
		encodeRange(&e.Encoder, r)
	}
	e.Varint(p.Written)
	e.Bool(p.Damaged)
	p.Members.Encode(&e.Encoder)
	for _, list := range [][]string{p.Varying, p.LabelKeys, p.MarkerTypes} {
		encodeList(&e.Encoder, list, e.Text)
	}
	encodeList(&e.Encoder, p.Restarts, e.Varint)
	encodeList(&e.Encoder, p.Pauses, func(p Pause) {
		e.Text(p.Reason)
		e.Uvarints(wire.Zigzag(p.Start), wire.Zigzag(p.End))
	})
	p.Outcome.encode(&e.Encoder)
	e.blob(sectionKey{sort: "last words"}, p.lastWords.data)
	e.blob(sectionKey{sort: "kept markers"}, p.markers.data)
	encodeList(&e.Encoder, p.Spans, e.span)
}

func (d *directoryDecoder) part() *Part {
	r, header := &d.Decoder, wire.NewDecoder(d.Bytes())
	p := &Part{
		File: d.file, Session: model.SessionID(header.Uvarint()), Header: record.DecodeSessionHeader(&header),
		After: model.BlockIndex(d.Uvarint()), Through: model.BlockIndex(d.Uvarint()),
		Counts: index.Counts{Profiles: d.Uvarint(), Samples: d.Uvarint(), Markers: d.Uvarint(), Counters: d.Uvarint(), Raw: d.Uvarint()},
		Status: model.Status(d.Uvarint()), Lifetime: decodeRange(r), Times: decodeRange(r), Deleted: decodeRange(r),
		Written: d.Varint(), Damaged: d.Bool(), Members: idset.Decode(r),
		Varying: wire.List(r, d.Text), LabelKeys: wire.List(r, d.Text), MarkerTypes: wire.List(r, d.Text), Restarts: wire.List(r, d.Varint),
		Pauses:  wire.List(r, func() Pause { return Pause{d.Text(), d.Varint(), d.Varint()} }),
		Outcome: decodeOutcome(r), lastWords: d.blob(), markers: d.blob(), Spans: wire.List(r, d.span),
	}
	if header.Err() != nil {
		d.Fail("a session's header is unsound")
	}
	return p
}

func (e *directoryEncoder) span(s *Span) {
	minute := int64(time.Minute)
	e.Uvarints(uint64(s.Start/minute), uint64(s.Width/minute), wire.Zigzag(s.Written), uint64(s.DetailBytes))
	encodeList(&e.Encoder, s.Sources, func(from Source) {
		e.Uvarint(uint64(from.Chunk))
		encodeRange(&e.Encoder, from.Times)
		e.Uvarint(from.Records)
	})
	encodeRange(&e.Encoder, s.MarkerTimes)
	encodeRange(&e.Encoder, s.CounterTimes)
	e.Bool(s.ManyMarkers)
	e.blob(sectionKey{sort: "markers"}, s.markers.data)
	e.blob(sectionKey{sort: "counters"}, s.counters.data)
	encodeList(&e.Encoder, s.Sums, e.sum)
}

func (d *directoryDecoder) span() *Span {
	r, minute := &d.Decoder, int64(time.Minute)
	s := &Span{
		Start: int64(d.Uvarint32()) * minute, Width: int64(d.Uvarint32()) * minute, Written: d.Varint(), DetailBytes: int64(d.Uvarint()),
		Sources:     wire.List(r, func() Source { return Source{chunkmgr.Number(d.Uvarint32()), decodeRange(r), d.Uvarint()} }),
		MarkerTimes: decodeRange(r), CounterTimes: decodeRange(r), ManyMarkers: d.Bool(),
		markers: d.blob(), counters: d.blob(), Sums: wire.List(r, d.sum),
	}
	if !slices.Contains(widths, time.Duration(s.Width)) {
		d.Fail("a span has an unknown width")
	}
	return s
}

func (e *directoryEncoder) interval(i tally.Interval) {
	e.Uvarints(wire.Zigzag(i.From), uint64(i.To-i.From), i.Weight)
}

func (d *directoryDecoder) interval() tally.Interval {
	from := d.Varint()
	return tally.Interval{From: from, To: from + int64(d.Uvarint()), Weight: d.Uvarint()}
}

func (e *directoryEncoder) sum(s *Sum) {
	definition := s.Series.Encode()
	number := slices.IndexFunc(e.series, func(known []byte) bool { return slices.Equal(known, definition) })
	if number < 0 {
		number, e.series = len(e.series), append(e.series, definition)
	}
	e.Uvarints(uint64(number), wire.Zigzag(s.Period), s.Count, uint64(s.Duration))
	encodeRange(&e.Encoder, s.Times)
	encodeList(&e.Encoder, s.Keys, e.Text)
	encodeList(&e.Encoder, s.Unsummed, e.Text)
	if encodeList(&e.Encoder, s.Intervals, e.interval); len(s.Intervals) > 0 {
		e.interval(s.Last)
		e.Bool(s.Open)
	}
	lineage := s.Series.Lineage()
	for i, c := range s.Columns {
		e.Uvarints(c.Scale, wire.Zigzag(c.Total), wire.Zigzag(c.Last))
		e.Float64(c.Variance)
		e.blob(sectionKey{"functions", lineage, i}, c.functions.data)
		e.blob(sectionKey{"paths", lineage, i}, c.paths.data)
		e.blob(sectionKey{"labels", lineage, i}, c.labels.data)
	}
}

func (d *directoryDecoder) sum() *Sum {
	r, number := &d.Decoder, d.Uvarint()
	if number >= uint64(len(d.series)) {
		d.Fail("a sum is of a series that is not defined")
		return &Sum{}
	}
	s := &Sum{
		Series: d.series[number], Period: d.Varint(), Count: d.Uvarint(), Duration: time.Duration(d.Uvarint()), Times: decodeRange(r),
		Keys: wire.List(r, d.Text), Unsummed: wire.List(r, d.Text), Intervals: wire.List(r, d.interval),
	}
	if len(s.Intervals) > 0 {
		s.Last, s.Open = d.interval(), d.Bool()
	}
	if s.Series.Has(model.Snapshot) != (len(s.Intervals) > 0) {
		d.Fail("snapshots cover no time")
	}
	s.Columns = make([]Column, len(s.Series.Types))
	for i := range s.Columns {
		s.Columns[i] = Column{
			Scale: cmp.Or(d.Uvarint(), 1), Total: d.Varint(), Last: d.Varint(), Variance: d.Float64(),
			functions: d.blob(), paths: d.blob(), labels: d.blob(),
		}
	}
	return s
}

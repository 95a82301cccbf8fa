package summary

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/model"
)

// Bounds on the whole records that a part keeps.
const (
	maxOpen         = 256 // the oldest, which have hung the longest
	maxSlowest      = 5   // of each type and name
	maxSlowestNames = 100
	maxMarkerBytes  = 2 << 10 // of its fields; a larger one is kept without them
)

// KeptMarkers are the markers of a part that are worth more than their age. They have no stacks.
type KeptMarkers struct {
	Open    []model.Marker // the starts, in this part or earlier ones, that had no end by its last record
	Slowest []model.Marker // each is a whole interval
}

// slowest keeps the longest intervals of each name.
type slowest map[markerKey][]model.Marker

func lengthOf(m *model.Marker) time.Duration { return m.End.Sub(m.Start) }

// wants reports whether add would keep an interval.
func (s slowest) wants(key markerKey, length time.Duration) bool {
	kept, known := s[key]
	if !known {
		return len(s) < maxSlowestNames
	}
	return len(kept) < maxSlowest || length > lengthOf(&kept[maxSlowest-1])
}

func (s slowest) add(m model.Marker) {
	if key := (markerKey{m.Type.Name(), m.Name}); s.wants(key, lengthOf(&m)) {
		s[key] = append(s[key], m)
		kept := s[key]
		slices.SortStableFunc(kept, func(a, b model.Marker) int { return cmp.Compare(lengthOf(&b), lengthOf(&a)) })
		s[key] = kept[:min(len(kept), maxSlowest)]
	}
}

// list returns at most so many of each name.
func (s slowest) list(each int) (all []model.Marker) {
	for _, key := range slices.SortedFunc(maps.Keys(s), markerKey.compare) {
		all = append(all, s[key][:min(len(s[key]), each)]...)
	}
	return all
}

func (k KeptMarkers) encode() []byte {
	if len(k.Open)+len(k.Slowest) == 0 {
		return nil
	}
	var e wire.Encoder
	for _, list := range [][]model.Marker{k.Open[:min(len(k.Open), maxOpen)], k.Slowest} {
		e.Count(len(list))
		for i := range list {
			encodeMarker(&e, &list[i])
		}
	}
	return e
}

func encodeMarker(e *wire.Encoder, m *model.Marker) {
	e.Uvarints(uint64(m.Session), uint64(m.Index))
	if e.Bool(m.Type != nil); m.Type != nil {
		e.Bytes(m.Type.AppendSchema(nil))
	}
	e.Text(m.Name)
	e.Text(m.Category)
	e.Varint(m.Start.UnixNano())
	if e.Bool(m.Phase == markers.Interval); m.Phase == markers.Interval {
		e.Varint(int64(lengthOf(m)))
	}
	if e.Bool(m.Thread != nil); m.Thread != nil {
		e.Text(m.Thread.Name)
		e.Varint(m.Thread.ID)
		e.Bool(m.Thread.Main)
		e.Varint(m.Thread.PID)
		e.Text(m.Thread.ProcessName)
		e.Text(m.Thread.ProcessType)
	}
	payload := m.Type.AppendPayload(nil, m.Attrs)
	if len(payload) > maxMarkerBytes {
		payload = m.Type.AppendPayload(nil, nil)
	}
	e.Bytes(payload)
}

// KeptMarkers returns those of a part.
func (w *Workspace) KeptMarkers(p *Part) (k KeptMarkers) {
	if p.markers.empty() {
		return k
	}
	d, types := w.open(&p.markers), map[string]*markers.Type{}
	next := func() model.Marker { return decodeMarker(&d, types) }
	k = KeptMarkers{Open: wire.List(&d, next), Slowest: wire.List(&d, next)}
	if w.check(&p.markers, &d); d.Err() != nil {
		return KeptMarkers{}
	}
	return k
}

func decodeMarker(d *wire.Decoder, types map[string]*markers.Type) (m model.Marker) {
	var err error
	m.Origin = model.Origin{Session: model.SessionID(d.Uvarint()), Index: model.BlockIndex(d.Uvarint())}
	if d.Bool() {
		schema := d.Bytes()
		if m.Type = types[string(schema)]; m.Type == nil {
			m.Type, err = markers.DecodeType(schema)
			types[string(schema)] = m.Type
		}
	}
	m.Name, m.Category, m.Phase, m.Start = d.Text(), d.Text(), markers.Start, clock.Time(d.Varint())
	if d.Bool() {
		m.Phase, m.End = markers.Interval, m.Start.Add(time.Duration(d.Varint()))
	}
	if d.Bool() {
		m.Thread = &model.Thread{Name: d.Text(), ID: d.Varint(), Main: d.Bool(), PID: d.Varint(), ProcessName: d.Text(), ProcessType: d.Text()}
	}
	if payload := d.Bytes(); err == nil {
		m.Attrs, err = m.Type.DecodePayload(payload)
	}
	if err != nil {
		d.Fail(err.Error())
	}
	return m
}

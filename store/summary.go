package store

import (
	"bytes"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
)

// spanBytes is the grain of the sparse block index.
const spanBytes = 64 << 10

// summarise returns what chunk c holds up to end. It scans only what known, an entry
// from the index or nil, does not cover, and may change known.
func (st *Store) summarise(c *chunkmgr.Info, known *index.Chunk, end uint32, log *damageLog) (*index.Chunk, error) {
	if known == nil || known.Created != c.Created.UnixNano() || known.End > c.Published.End {
		known = &index.Chunk{Number: index.ChunkNumber(c.Number), Created: c.Created.UnixNano(), End: chunkmgr.HeaderSize}
	}
	if known.End >= end {
		return known, nil
	}
	chunk, err := st.openChunk(c.Number)
	if err != nil {
		return nil, err
	}
	defer chunk.Close()
	s := summariser{Chunk: known, chunk: chunk, positions: map[SessionID]int{}}
	for i, part := range known.Sessions {
		s.positions[SessionID(part.ID)] = i
	}
	if err := scanRecords(chunk, known.End, end, log, s.add); err != nil {
		return nil, err
	}
	return known, nil
}

type summariser struct {
	*index.Chunk
	chunk     *chunkmgr.Reader
	torn      bool // power loss cut a group short, and nothing from there on counts
	event     event
	positions map[SessionID]int // in Sessions
	last      int               // the position of the last record's session
}

func (s *summariser) add(r *record) {
	if s.torn = s.torn || r.kind == kindGroup && !s.isWhole(r); s.torn {
		return
	}
	if offset := r.index.Offset(); len(s.Spans) == 0 || offset-s.Spans[len(s.Spans)-1].Offset >= spanBytes {
		s.Spans = append(s.Spans, index.Span{Offset: offset, Times: index.NoTime()})
	}
	s.Spans[len(s.Spans)-1].Kinds |= kindSet(r.kind)
	s.End = r.next.Offset()

	switch r.kind {
	case kindSession:
		// A second header in one chunk reopens the session, and says nothing new of it.
		part := s.part(r, r.session())
		if part.Ended = false; part.Header == nil {
			part.Header = bytes.Clone(r.Rest())
		}
	case kindSessionEnd:
		part := s.part(r, r.session())
		part.Ended, part.EndTime = true, r.Varint()
	case kindRaw:
		s.part(r, r.session()).Counts.Raw++
	case kindSeries:
		id, definition := r.Uvarint(), r.Rest()
		if _, err := decodeSeries(definition); err != nil || id != uint64(len(s.Series)+1) {
			r.Fail("it is unsound, or the series before it is lost")
			return
		}
		s.Series = append(s.Series, bytes.Clone(definition))
	case kindProfile:
		if head := r.profileHead(len(s.Series)); r.Err() == nil {
			part := s.part(r, head.session)
			part.Counts.Profiles++
			s.noteSeries(part, head.series)
			s.noteTimes(part, lasting(head.time, head.duration))
		}
	case kindMarkerType:
		tag := index.MarkerTag(r.Uvarint32())
		if t := r.markerType(); t != nil {
			if s.MarkerTypes == nil {
				s.MarkerTypes = map[index.MarkerTag]string{}
			}
			s.MarkerTypes[tag] = t.Name()
		}
	default:
		if r.kind.isEvent() || r.kind == kindEvents {
			part := s.part(r, r.session())
			r.events(part, len(s.Series), &s.event, func(e *event) { s.addEvent(part, e) })
		}
	}
}

// isWhole reports whether all of the group that r begins is there. A group is published
// at once, so only power loss can split it.
func (s *summariser) isWhole(r *record) bool {
	end := uint64(r.next.Offset()) + r.Uvarint()
	if end <= uint64(s.chunk.Synced.End) || end > uint64(s.chunk.Published.End) {
		return end <= uint64(s.chunk.Synced.End)
	}
	return scanRecords(s.chunk, r.next.Offset(), uint32(end), nil, func(*record) {}) == nil
}

func (s *summariser) addEvent(part *index.Session, e *event) {
	span := &s.Spans[len(s.Spans)-1]
	if span.Kinds |= kindSet(e.kind); e.carried {
		return
	}
	s.noteTimes(part, e.times())
	switch e.kind {
	case kindSample:
		part.Counts.Samples++
		s.noteSeries(part, e.series)
	case kindMarker:
		part.Counts.Markers++
		span.Tags |= e.tag.Set()
		if i, known := slices.BinarySearch(part.MarkerTags, e.tag); !known {
			part.MarkerTags = slices.Insert(part.MarkerTags, i, e.tag)
		}
	case kindCounterValue:
		part.Counts.Counters++
	}
}

// part returns the part of the session that r belongs to.
func (s *summariser) part(r *record, id SessionID) *index.Session {
	if s.last >= len(s.Sessions) || SessionID(s.Sessions[s.last].ID) != id {
		var known bool
		if s.last, known = s.positions[id]; !known {
			s.last, s.positions[id] = len(s.Sessions), len(s.Sessions)
			s.Sessions = append(s.Sessions, index.Session{ID: index.SessionID(id), Times: index.NoTime()})
		}
	}
	s.Sessions[s.last].Last = r.index.Offset()
	return &s.Sessions[s.last]
}

func (s *summariser) noteSeries(part *index.Session, id index.SeriesID) {
	if !slices.Contains(part.Series, id) {
		part.Series = append(part.Series, id)
	}
}

func (s *summariser) noteTimes(part *index.Session, times index.Range) {
	span := &s.Spans[len(s.Spans)-1]
	part.Times, span.Times = part.Times.Union(times), span.Times.Union(times)
}

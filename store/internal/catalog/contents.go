package catalog

import (
	"bytes"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// spanBytes is the grain of the sparse block index.
const spanBytes = 64 << 10

// ScanContents returns what chunk c holds up to end. It scans only what known, an entry
// from the index or nil, does not cover, and may change known.
func (src *Source) ScanContents(c *chunkmgr.Info, known *index.Chunk, end uint32, log *record.DamageLog) (*index.Chunk, error) {
	if known == nil || known.Created != c.Created.UnixNano() || known.End > c.Published.End {
		known = &index.Chunk{Number: index.ChunkNumber(c.Number), Created: c.Created.UnixNano(), End: chunkmgr.HeaderSize}
	}
	if known.End >= end {
		return known, nil
	}
	chunk, err := src.OpenChunk(c.Number)
	if err != nil {
		return nil, err
	}
	defer chunk.Close()
	s := contentsScanner{Chunk: known, chunk: chunk, positions: map[model.SessionID]int{}}
	for i, part := range known.Sessions {
		s.positions[model.SessionID(part.ID)] = i
	}
	if err := record.Scan(chunk, known.End, end, log, s.add); err != nil {
		return nil, err
	}
	return known, nil
}

type contentsScanner struct {
	*index.Chunk
	chunk     *chunkmgr.Reader
	torn      bool // power loss cut a group short, and nothing from there on counts
	event     record.Event
	positions map[model.SessionID]int // in Sessions
	last      int                     // the position of the last record's session
}

func (s *contentsScanner) add(r *record.Record) {
	if s.torn = s.torn || r.Kind == record.KindGroup && !s.isWhole(r); s.torn {
		return
	}
	if offset := r.Index.Offset(); len(s.Spans) == 0 || offset-s.Spans[len(s.Spans)-1].Offset >= spanBytes {
		s.Spans = append(s.Spans, index.Span{Offset: offset, Times: index.NoTime()})
	}
	s.Spans[len(s.Spans)-1].Kinds |= record.KindSet(r.Kind)
	s.End = r.Next.Offset()

	switch r.Kind {
	case record.KindSession:
		// A second header in one chunk reopens the session, and says nothing new of it.
		part := s.part(r, r.Session())
		if part.Ended = false; part.Header == nil {
			part.Header = bytes.Clone(r.Rest())
		}
	case record.KindSessionEnd:
		part := s.part(r, r.Session())
		part.Ended, part.EndTime, part.Ending = true, r.Varint(), bytes.Clone(r.Rest())
	case record.KindRaw:
		s.part(r, r.Session()).Counts.Raw++
	case record.KindSeries:
		id, definition := r.Uvarint(), r.Rest()
		if _, err := record.DecodeSeries(definition); err != nil || id != uint64(len(s.Series)+1) {
			r.Fail("it is unsound, or the series before it is lost")
			return
		}
		s.Series = append(s.Series, bytes.Clone(definition))
	case record.KindProfile:
		if head := r.ProfileHead(len(s.Series)); r.Err() == nil {
			part := s.part(r, head.Session)
			part.Counts.Profiles++
			s.noteSeries(part, head.Series)
			s.noteTimes(part, record.Lasting(head.Time, head.Duration))
		}
	case record.KindTrace:
		if id, times := r.Session(), r.TraceTimes(); r.Err() == nil {
			part := s.part(r, id)
			part.Traces = append(part.Traces, index.Trace{Offset: r.Index.Offset(), Bytes: r.Next.Offset() - r.Index.Offset(), Times: times})
			s.noteTimes(part, times)
		}
	case record.KindMarkerType:
		tag := index.MarkerTag(r.Uvarint32())
		if t := r.MarkerType(); t != nil {
			if s.MarkerTypes == nil {
				s.MarkerTypes = map[index.MarkerTag]string{}
			}
			s.MarkerTypes[tag] = t.Name()
		}
	default:
		if r.Kind.IsEvent() || r.Kind == record.KindEvents {
			part := s.part(r, r.Session())
			r.Events(part, len(s.Series), &s.event, func(e *record.Event) { s.addEvent(part, e) })
		}
	}
}

// isWhole reports whether all of the group that r begins is there. A group is published
// at once, so only power loss can split it.
func (s *contentsScanner) isWhole(r *record.Record) bool {
	end := uint64(r.Next.Offset()) + r.Uvarint()
	if end <= uint64(s.chunk.Synced.End) || end > uint64(s.chunk.Published.End) {
		return end <= uint64(s.chunk.Synced.End)
	}
	return record.Scan(s.chunk, r.Next.Offset(), uint32(end), nil, func(*record.Record) {}) == nil
}

func (s *contentsScanner) addEvent(part *index.Session, e *record.Event) {
	span := &s.Spans[len(s.Spans)-1]
	if span.Kinds |= record.KindSet(e.Kind); e.Carried {
		return
	}
	s.noteTimes(part, e.Times())
	switch e.Kind {
	case record.KindSample:
		part.Counts.Samples++
		s.noteSeries(part, e.Series)
	case record.KindMarker:
		part.Counts.Markers++
		span.Tags |= e.Tag.Set()
		span.Longest = max(span.Longest, e.Length())
		switch {
		case e.Phase == markers.Start:
			part.Halves.AddStart(e.Time)
		case e.Phase == markers.End && e.HasOther:
			part.Halves.AddEnd(e.Other)
		case e.Phase == markers.End:
			part.Halves = index.Halves{Unknown: true}
		}
		if i, known := slices.BinarySearch(part.MarkerTags, e.Tag); !known {
			part.MarkerTags = slices.Insert(part.MarkerTags, i, e.Tag)
		}
	case record.KindCounterValue:
		part.Counts.Counters++
	}
}

// part returns the part of the session that r belongs to.
func (s *contentsScanner) part(r *record.Record, id model.SessionID) *index.Session {
	if s.last >= len(s.Sessions) || model.SessionID(s.Sessions[s.last].ID) != id {
		var known bool
		if s.last, known = s.positions[id]; !known {
			s.last, s.positions[id] = len(s.Sessions), len(s.Sessions)
			s.Sessions = append(s.Sessions, index.Session{ID: index.SessionID(id), Times: index.NoTime()})
		}
	}
	s.Sessions[s.last].Last = r.Index.Offset()
	return &s.Sessions[s.last]
}

func (s *contentsScanner) noteSeries(part *index.Session, id index.SeriesID) {
	if !slices.Contains(part.Series, id) {
		part.Series = append(part.Series, id)
	}
}

func (s *contentsScanner) noteTimes(part *index.Session, times index.Range) {
	span := &s.Spans[len(s.Spans)-1]
	part.Times, span.Times = part.Times.Union(times), span.Times.Union(times)
}

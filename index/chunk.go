package index

import "math"

// IDs as the index knows them.
type (
	// A ChunkNumber names a chunk.
	ChunkNumber uint32
	// A SessionID names a session.
	SessionID uint64
	// A SeriesID is a position in a Chunk's Series.
	SeriesID uint32
	// A MarkerTag is a chunk's own number for a marker type. 0 is for markers with no payload.
	MarkerTag uint32
)

// A Chunk lists what the blocks of one chunk hold, up to an offset.
type Chunk struct {
	Number  ChunkNumber
	Created int64  // from the chunk's header; it tells the chunk from any other of its number
	End     uint32 // the offset up to which it is covered

	Sessions    []Session
	Series      [][]byte             // the chunk's series definitions, verbatim
	MarkerTypes map[MarkerTag]string // the name of each type
	Spans       []Span               // ascending; together they cover the chunk up to End
}

// A Session is the part of a session that one chunk holds.
type Session struct {
	ID         SessionID
	Header     []byte // the session's own description, verbatim
	Last       uint32 // the offset of its last block
	Ended      bool
	EndTime    int64
	Ending     []byte // how it ended, verbatim
	Times      Range  // of its records, with their durations
	Counts     Counts
	Series     []SeriesID
	MarkerTags []MarkerTag // ascending
	Halves     Halves
	Traces     []Trace
}

// A Trace says where a stretch of an execution trace is.
type Trace struct {
	Offset, Bytes uint32
	Times         Range
}

// Counts count the records of a session.
type Counts struct {
	Profiles, Samples, Markers, Counters, Raw uint64
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Profiles += other.Profiles
	c.Samples += other.Samples
	c.Markers += other.Markers
	c.Counters += other.Counters
	c.Raw += other.Raw
}

// Total returns the number of records of all sorts.
func (c *Counts) Total() uint64 { return c.Profiles + c.Samples + c.Markers + c.Counters + c.Raw }

// A Span is an entry of the sparse block index: a run of blocks that a query reads
// or skips as a whole. It ends where the next begins.
type Span struct {
	Offset  uint32 // of its first block
	Kinds   KindSet
	Tags    TagSet
	Times   Range
	Longest int64 // the length of its longest marker
}

// A TagSet has bit t%64 set for each tag t of a marker. Tags that share a bit only cost a
// needless read.
type TagSet uint64

// Set returns the TagSet of t alone.
func (t MarkerTag) Set() TagSet { return 1 << (t % 64) }

// A KindSet has bit k set for each kind k of record. Kinds above 63 share the top bit.
type KindSet uint64

// SpanEnd returns the offset just past the i'th span.
func (c *Chunk) SpanEnd(i int) uint32 {
	if i+1 < len(c.Spans) {
		return c.Spans[i+1].Offset
	}
	return c.End
}

// A Range is a closed range of Unix nanoseconds. Records are in no order of time, so
// a Range is all that can be said of a run of them.
type Range struct{ Min, Max int64 }

// NoTime returns the Range that holds nothing.
func NoTime() Range { return Range{Min: math.MaxInt64, Max: math.MinInt64} }

// Empty reports whether r holds nothing.
func (r Range) Empty() bool { return r.Min > r.Max }

// Union returns the smallest Range that holds both.
func (r Range) Union(other Range) Range { return Range{min(r.Min, other.Min), max(r.Max, other.Max)} }

// Overlaps reports whether some moment is in both.
func (r Range) Overlaps(other Range) bool { return max(r.Min, other.Min) <= min(r.Max, other.Max) }

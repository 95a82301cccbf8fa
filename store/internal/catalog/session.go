package catalog

import (
	"cmp"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// Parts are the parts of one session, by chunk number. There is always one.
type Parts []Part

// A Part is what one chunk holds of a session.
type Part struct {
	*index.Session
	Chunk *Chunk
}

// ID returns the ID of the session.
func (parts Parts) ID() model.SessionID { return model.SessionID(parts[0].ID) }

// Last returns the part in the highest chunk.
func (parts Parts) Last() *Part { return &parts[len(parts)-1] }

// Counts adds up the records of all parts.
func (parts Parts) Counts() (all index.Counts) {
	for _, p := range parts {
		all.Add(p.Counts)
	}
	return all
}

// firstHeader returns the earliest copy of the header. If damage took them all, the session
// has no name.
func (parts Parts) firstHeader() wire.Decoder {
	for _, p := range parts {
		if len(p.Header) > 0 {
			return wire.NewDecoder(p.Header)
		}
	}
	return wire.Decoder{}
}

// An Outline is enough to rule most sessions out of a query, and takes no allocation.
type Outline struct {
	record.HeaderStart
	Name     []byte
	Status   model.Status
	Exit     *model.Exit
	Lifetime index.Range
	LastSeen int64 // when it ended, or else when its last chunk was written
}

// Outline works out the session's name, status and lifetime.
func (parts Parts) Outline() Outline {
	d := parts.firstHeader()
	o := Outline{HeaderStart: record.DecodeHeaderStart(&d), Name: d.Bytes(), Lifetime: index.NoTime()}
	last := parts.Last()
	o.LastSeen = last.Chunk.Written.UnixNano()
	switch {
	case last.Ended:
		how := record.DecodeEnding(last.Ending)
		if o.Status, o.Exit, o.LastSeen = model.Closed, how.Exit, last.EndTime; how.Crashed {
			o.Status = model.Crashed
		}
	case last.Chunk.State == chunkmgr.Live:
		o.Status = model.Live
	case o.Remote:
		o.Status = model.Closed
	case last.Chunk.State == chunkmgr.Crashed || last.Chunk.Continued: // into a chunk that power loss emptied
		o.Status = model.Crashed
	default: // its end is evicted, or found no room
		o.Status = model.Closed
	}
	for _, p := range parts {
		o.Lifetime = o.Lifetime.Union(p.Times)
	}
	if !o.Imported || o.Lifetime.Empty() {
		o.Lifetime = o.Lifetime.Union(record.Lasting(cmp.Or(o.Start, o.LastSeen), 0)).Union(record.Lasting(o.LastSeen, 0))
	}
	return o
}

// A Session is a session described in full, but for what only SessionInfo needs.
type Session struct {
	model.SessionInfo
	Header record.SessionHeader
	Parts  Parts
}

// Describe returns the session that has the parts.
func (cat *Catalog) Describe(parts Parts) *Session {
	o, d, last := parts.Outline(), parts.firstHeader(), parts.Last()
	header, counts := record.DecodeSessionHeader(&d), parts.Counts()
	s := &Session{Header: header, Parts: parts, SessionInfo: model.SessionInfo{
		ID: parts.ID(), Name: header.Name, Labels: header.Labels, Status: o.Status, Exit: o.Exit,
		Start: clock.Time(o.Lifetime.Min), End: clock.Time(o.Lifetime.Max),
		Imported: header.Imported, Pinned: cat.State.Pinned.Has(uint64(parts.ID())), Truncated: header.Continued,
		Profiles: counts.Profiles, Samples: counts.Samples, Markers: counts.Markers, Counters: counts.Counters, RawBlocks: counts.Raw,
		EvictedRecords: header.Earlier, Last: record.IndexOf(last.Chunk.Number, last.Last),
	}}
	if header.Start != 0 {
		s.Created = clock.Time(header.Start)
	}
	if len(parts) > 1 { // chunks may be gone from its middle too
		d = wire.NewDecoder(last.Header)
		kept := counts.Total() - last.Counts.Total()
		s.EvictedRecords = max(record.DecodeSessionHeader(&d).Earlier, kept) - kept
	}
	return s
}

// LastWith returns the last part with profiles of a lineage, or nil.
func (parts Parts) LastWith(wanted record.Lineage) *Part {
	for i, p := range slices.Backward(parts) {
		if slices.ContainsFunc(p.Series, func(id index.SeriesID) bool { return p.Chunk.Series[id].Lineage() == wanted }) {
			return &parts[i]
		}
	}
	return nil
}

// Series returns the distinct series of the session.
func (parts Parts) Series() (all []*record.Series) {
	for _, p := range parts {
		for _, id := range p.Series {
			if !slices.Contains(all, p.Chunk.Series[id]) {
				all = append(all, p.Chunk.Series[id])
			}
		}
	}
	return all
}

// SessionHeader returns the session's header as the part's chunk has it.
func (p *Part) SessionHeader() record.SessionHeader {
	d := wire.NewDecoder(p.Header)
	return record.DecodeSessionHeader(&d)
}

package store

import (
	"cmp"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
)

// A history is the parts of one session, by chunk number. It is never empty.
type history []part

// A part is what one chunk holds of a session.
type part struct {
	*index.Session
	chunk *chunkEntry
}

func (h history) id() SessionID { return SessionID(h[0].ID) }

func (h history) lastPart() *part { return &h[len(h)-1] }

func (h history) counts() (all index.Counts) {
	for _, p := range h {
		all.Add(p.Counts)
	}
	return all
}

// firstHeader returns the earliest copy of the header. If damage took them all, the session
// has no name.
func (h history) firstHeader() wire.Decoder {
	for _, p := range h {
		if len(p.Header) > 0 {
			return wire.NewDecoder(p.Header)
		}
	}
	return wire.Decoder{}
}

// An outline is enough to rule most sessions out of a query, and takes no allocation.
type outline struct {
	headerStart
	name     []byte
	status   Status
	lifetime index.Range
}

func (h history) outline() outline {
	d := h.firstHeader()
	o := outline{headerStart: decodeHeaderStart(&d), name: d.Bytes(), lifetime: index.NoTime()}
	last := h.lastPart()
	lastSeen := last.chunk.Written.UnixNano()
	switch {
	case last.Ended:
		o.status, lastSeen = Closed, last.EndTime
	case last.chunk.State == chunkmgr.Live:
		o.status = Live
	case o.remote:
		o.status = Closed
	case last.chunk.State == chunkmgr.Crashed || last.chunk.Continued: // into a chunk that power loss emptied
		o.status = Crashed
	default: // its end is evicted, or found no room
		o.status = Closed
	}
	for _, p := range h {
		o.lifetime = o.lifetime.Union(p.Times)
	}
	if !o.imported || o.lifetime.Empty() {
		o.lifetime = o.lifetime.Union(lasting(cmp.Or(o.start, lastSeen), 0)).Union(lasting(lastSeen, 0))
	}
	return o
}

// A sessionEntry is a session described in full, but for what only SessionInfo needs.
type sessionEntry struct {
	SessionInfo
	header sessionHeader
	parts  history
}

func (cat *catalog) describe(h history) *sessionEntry {
	o, d, last := h.outline(), h.firstHeader(), h.lastPart()
	header, counts := decodeSessionHeader(&d), h.counts()
	s := &sessionEntry{header: header, parts: h, SessionInfo: SessionInfo{
		ID: h.id(), Name: header.name, Labels: header.labels, Status: o.status,
		Start: timeOf(o.lifetime.Min), End: timeOf(o.lifetime.Max),
		Imported: header.imported, Pinned: cat.state.Pinned.Has(uint64(h.id())), Truncated: header.continued,
		Profiles: counts.Profiles, Samples: counts.Samples, Markers: counts.Markers, Counters: counts.Counters, RawBlocks: counts.Raw,
		EvictedRecords: header.earlier, Last: indexOf(last.chunk.Number, last.Last),
	}}
	if header.start != 0 {
		s.Created = timeOf(header.start)
	}
	if len(h) > 1 { // chunks may be gone from its middle too
		d = wire.NewDecoder(last.Header)
		kept := counts.Total() - last.Counts.Total()
		s.EvictedRecords = max(decodeSessionHeader(&d).earlier, kept) - kept
	}
	return s
}

// lastPartWith returns the last part with profiles of a lineage, or nil.
func (h history) lastPartWith(wanted lineage) *part {
	for i, p := range slices.Backward(h) {
		if slices.ContainsFunc(p.Series, func(id index.SeriesID) bool { return p.chunk.series[id].lineage() == wanted }) {
			return &h[i]
		}
	}
	return nil
}

// series returns the distinct series of the session.
func (h history) series() (all []*series) {
	for _, p := range h {
		for _, id := range p.Series {
			if !slices.Contains(all, p.chunk.series[id]) {
				all = append(all, p.chunk.series[id])
			}
		}
	}
	return all
}

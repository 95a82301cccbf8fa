package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/wire"
)

// A catalog is what the store held when a query began. It comes from the index as far
// as that goes, and from the chunks for the rest.
type catalog struct {
	st       *Store
	taken    int64
	listing  *chunkmgr.Listing
	state    *meta.State
	chunks   []*chunkEntry   // by number
	sessions []*sessionEntry // by ID, without the pruned
	damage   damageLog
}

type chunkEntry struct {
	*chunkmgr.Info
	summary *index.Chunk
	series  []*series                    // equal definitions in any chunks are the same pointer
	parts   map[SessionID]*index.Session // built on demand
}

type sessionEntry struct {
	SessionInfo
	header sessionHeader
	parts  []part // by chunk number
}

// A part is what one chunk holds of a session.
type part struct {
	*index.Session
	chunk *chunkEntry
}

func (st *Store) loadCatalog(ctx context.Context) (*catalog, error) {
	// The index is read first, so that it knows of nothing newer than the listing.
	// Whatever is wrong with it only costs time.
	indexed, _ := st.index.Load(func(index.ChunkNumber) bool { return true })
	return st.buildCatalog(ctx, indexed)
}

// refresh returns a newer catalog, for which it takes over the summaries of cat.
func (cat *catalog) refresh(ctx context.Context) (*catalog, error) {
	known := make(map[index.ChunkNumber]*index.Chunk, len(cat.chunks))
	for _, c := range cat.chunks {
		known[c.summary.Number] = c.summary
	}
	return cat.st.buildCatalog(ctx, known)
}

func (st *Store) buildCatalog(ctx context.Context, indexed map[index.ChunkNumber]*index.Chunk) (cat *catalog, err error) {
	if st.closed.Load() {
		return nil, ErrClosed
	}
	cat = &catalog{st: st, taken: time.Now().UnixNano()}
	if cat.listing, err = st.chunks.List(); err != nil {
		return nil, err
	}
	if cat.state, err = st.chunks.State(); err != nil {
		return nil, err
	}
	if cat.listing.Damage != nil {
		cat.damage.add(cat.listing.Damage)
	}
	decoded := map[string]*series{}
	for i := range cat.listing.Chunks {
		c := &chunkEntry{Info: &cat.listing.Chunks[i]}
		if c.Damage != nil {
			cat.damage.add(c.Damage)
		}
		if c.summary, err = st.summarise(c.Info, indexed[index.ChunkNumber(c.Number)], c.Published.End, &cat.damage); err == nil {
			err = c.decodeSeries(decoded)
		}
		if err == nil {
			cat.chunks = append(cat.chunks, c)
		}
		if err := cmp.Or(cat.damage.absorb(err), ctx.Err()); err != nil {
			return nil, err
		}
	}
	cat.gatherSessions()
	return cat, nil
}

func (c *chunkEntry) decodeSeries(decoded map[string]*series) (err error) {
	for _, definition := range c.summary.Series {
		s := decoded[string(definition)]
		if s == nil {
			if s, err = decodeSeries(definition); err != nil {
				return &chunkmgr.DamageError{Path: c.Path, Cause: err}
			}
			decoded[string(definition)] = s
		}
		c.series = append(c.series, s)
	}
	return nil
}

// part returns what c holds of a session, or nil.
func (c *chunkEntry) part(id SessionID) *index.Session {
	if c.parts == nil {
		c.parts = make(map[SessionID]*index.Session, len(c.summary.Sessions))
		for i := range c.summary.Sessions {
			c.parts[SessionID(c.summary.Sessions[i].ID)] = &c.summary.Sessions[i]
		}
	}
	return c.parts[id]
}

func (cat *catalog) gatherSessions() {
	byID := map[SessionID]*sessionEntry{}
	for _, c := range cat.chunks {
		for i := range c.summary.Sessions {
			p := part{Session: &c.summary.Sessions[i], chunk: c}
			if id := SessionID(p.ID); !cat.state.Pruned.Has(uint64(id)) {
				if byID[id] == nil {
					byID[id] = &sessionEntry{SessionInfo: SessionInfo{ID: id, Pinned: cat.state.Pinned.Has(uint64(id))}}
					cat.sessions = append(cat.sessions, byID[id])
				}
				byID[id].parts = append(byID[id].parts, p)
			}
		}
	}
	slices.SortFunc(cat.sessions, func(a, b *sessionEntry) int { return cmp.Compare(a.ID, b.ID) })
	for _, s := range cat.sessions {
		s.describe()
	}
}

// describe fills in the SessionInfo from the parts.
func (s *sessionEntry) describe() {
	times := index.NoTime()
	var counts index.Counts
	var header []byte
	for _, p := range s.parts {
		times = times.Union(p.Times)
		counts.Add(p.Counts)
		if len(header) == 0 {
			header = p.Header
		}
	}
	d := wire.NewDecoder(header) // if damage took every copy, the session has no name
	s.header = decodeSessionHeader(&d)
	s.Name, s.Labels, s.Imported, s.Truncated = s.header.name, s.header.labels, s.header.imported, s.header.continued
	if s.header.start != 0 {
		s.Created = timeOf(s.header.start)
	}
	s.Profiles, s.RawBlocks = counts.Profiles, counts.Raw
	s.Samples, s.Markers, s.Counters = counts.Samples, counts.Markers, counts.Counters

	last := s.lastPart()
	s.Last = indexOf(last.chunk.Number, last.Last)
	d = wire.NewDecoder(last.Header)
	kept := counts.Total() - last.Counts.Total()
	s.Evicted = max(decodeSessionHeader(&d).earlier, kept) - kept
	lastSeen := last.chunk.Written.UnixNano()
	switch {
	case last.Ended:
		s.Status, lastSeen = Closed, last.EndTime
	case last.chunk.State == chunkmgr.Live:
		s.Status = Live
	case s.header.remote:
		s.Status = Closed
	case last.chunk.State == chunkmgr.Crashed || last.chunk.Continued: // into a chunk that power loss emptied
		s.Status = Crashed
	default: // its end is evicted, or found no room
		s.Status = Closed
	}
	if !s.Imported || times.Empty() {
		times = times.Union(lasting(cmp.Or(s.header.start, lastSeen), 0)).Union(lasting(lastSeen, 0))
	}
	s.Start, s.End = timeOf(times.Min), timeOf(times.Max)
}

func (s *sessionEntry) lastPart() *part { return &s.parts[len(s.parts)-1] }

// lastPartWith returns the last part with profiles of a lineage, or nil.
func (s *sessionEntry) lastPartWith(wanted lineage) *part {
	for i, p := range slices.Backward(s.parts) {
		if slices.ContainsFunc(p.Series, func(id index.SeriesID) bool { return p.chunk.series[id].lineage() == wanted }) {
			return &s.parts[i]
		}
	}
	return nil
}

// series returns the distinct series of the session.
func (s *sessionEntry) series() (all []*series) {
	for _, p := range s.parts {
		for _, id := range p.Series {
			if !slices.Contains(all, p.chunk.series[id]) {
				all = append(all, p.chunk.series[id])
			}
		}
	}
	return all
}

func (cat *catalog) session(id SessionID) (*sessionEntry, error) {
	i, found := slices.BinarySearchFunc(cat.sessions, id, func(s *sessionEntry, id SessionID) int { return cmp.Compare(s.ID, id) })
	switch {
	case found:
		return cat.sessions[i], nil
	case id != 0 && uint64(id) <= cat.state.LastSession:
		return nil, fmt.Errorf("session %v: %w any more; it was evicted or pruned", id, ErrNoSession)
	}
	return nil, fmt.Errorf("session %v: %w", id, ErrNoSession)
}

func (st *Store) findSession(ctx context.Context, id SessionID) (*sessionEntry, error) {
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return nil, err
	}
	return cat.session(id)
}

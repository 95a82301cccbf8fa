package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/meta"
)

// A catalog is what the store held when a query began. It comes from the index as far
// as that goes, and from the chunks for the rest.
type catalog struct {
	st       *Store
	taken    int64
	listing  *chunkmgr.Listing
	state    *meta.State
	chunks   []*chunkEntry // by number
	sessions []history     // by ID, without the pruned
	damage   damageLog
}

type chunkEntry struct {
	*chunkmgr.Info
	summary *index.Chunk
	series  []*series                    // equal definitions in any chunks are the same pointer
	parts   map[SessionID]*index.Session // built on demand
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
	if cat.state, err = st.meta.State(); err != nil {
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
	count := 0
	for _, c := range cat.chunks {
		count += len(c.summary.Sessions)
	}
	parts := make(history, 0, count)
	for _, c := range cat.chunks {
		for i := range c.summary.Sessions {
			if p := &c.summary.Sessions[i]; !cat.state.Pruned.Has(uint64(p.ID)) {
				parts = append(parts, part{Session: p, chunk: c})
			}
		}
	}
	slices.SortFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.chunk.Number, b.chunk.Number))
	})
	bySession := runs(parts, func(a, b *part) bool { return a.ID == b.ID })
	cat.sessions = slices.AppendSeq(make([]history, 0, len(parts)), bySession)
}

// runs yields the longest runs of items that belong together.
func runs[S ~[]T, T any](items S, together func(a, b *T) bool) iter.Seq[S] {
	return func(yield func(S) bool) {
		for first, i := 0, 1; i <= len(items); i++ {
			if i < len(items) && together(&items[first], &items[i]) {
				continue
			}
			if !yield(items[first:i:i]) {
				return
			}
			first = i
		}
	}
}

func (cat *catalog) session(id SessionID) (*sessionEntry, error) {
	i, found := slices.BinarySearchFunc(cat.sessions, id, func(h history, id SessionID) int { return cmp.Compare(h.id(), id) })
	switch {
	case found:
		return cat.describe(cat.sessions[i]), nil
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

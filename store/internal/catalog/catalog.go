package catalog

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// A Source is the files of a store that catalogs are made from.
type Source struct {
	Chunks    *chunkmgr.Manager
	Meta      meta.Keeper
	Index     index.Index
	Summaries *summary.Folder

	ChunkReads atomic.Uint64 // how often a chunk was opened to read its blocks
	held       atomic.Int64  // the chunks that catalogs keep open
}

// OpenChunk opens a chunk to read its blocks, and counts that.
func (src *Source) OpenChunk(n chunkmgr.Number) (*chunkmgr.Reader, error) {
	src.ChunkReads.Add(1)
	return src.Chunks.OpenChunk(n)
}

// A Catalog is what the store held at one moment. It comes from the index as far as that goes,
// and from the chunks for the rest. It never changes, so many queries may share it.
type Catalog struct {
	source   *Source
	Taken    int64
	Listing  *chunkmgr.Listing
	State    *meta.State
	Chunks   []*Chunk         // by number
	Sessions []Parts          // by ID, without the pruned
	Damage   record.DamageLog // what loading it met; a query adds to a clone
	shared   bool             // it answers several questions, which must agree

	loadSummaries sync.Once
	summaries     *summary.Set
	summariesErr  error
}

// Load returns a catalog for one question.
func (src *Source) Load(ctx context.Context) (*Catalog, error) {
	return src.build(ctx, src.allIndexed(), false)
}

// LoadShared returns a catalog whose chunks stay readable if they are evicted, as far as the
// process can spare open files. The caller must close it.
func (src *Source) LoadShared(ctx context.Context) (*Catalog, error) {
	return src.build(ctx, src.allIndexed(), true)
}

// allIndexed returns what the index has. It is read before the chunks are listed, so that it
// knows of nothing newer than the listing. Whatever is wrong with it only costs time.
func (src *Source) allIndexed() map[index.ChunkNumber]*index.Chunk {
	indexed, _ := src.Index.Load(func(index.ChunkNumber) bool { return true })
	return indexed
}

// Close lets go of the chunks that the catalog keeps open.
func (cat *Catalog) Close() {
	for _, c := range cat.Chunks {
		c.release()
	}
	if cat.loadSummaries.Do(func() { cat.summariesErr = model.ErrClosed }); cat.summaries != nil {
		cat.summaries.Close()
	}
}

// Summaries loads the summaries when they are first asked for, after which the catalog must be
// closed. They are newer than its list of chunks, and so cover whatever has left that.
func (cat *Catalog) Summaries() (*summary.Set, error) {
	cat.loadSummaries.Do(func() { cat.summaries, cat.summariesErr = cat.source.Summaries.Load() })
	return cat.summaries, cat.summariesErr
}

// Chunk returns the chunk that has a number, or nil.
func (cat *Catalog) Chunk(n chunkmgr.Number) *Chunk {
	i, found := slices.BinarySearchFunc(cat.Chunks, n, func(c *Chunk, n chunkmgr.Number) int { return cmp.Compare(c.Number, n) })
	if !found {
		return nil
	}
	return cat.Chunks[i]
}

// PinnedBytes returns the size of the chunks that hold pinned sessions.
func (cat *Catalog) PinnedBytes() (total int64) {
	for _, c := range cat.Chunks {
		if c.HoldsAny(cat.State.Pinned) {
			total += c.DiskBytes
		}
	}
	return total
}

// Refresh returns a newer catalog, for which it takes over the contents of cat. Only the one
// user of a catalog may call it.
func (cat *Catalog) Refresh(ctx context.Context) (*Catalog, error) {
	known := make(map[index.ChunkNumber]*index.Chunk, len(cat.Chunks))
	for _, c := range cat.Chunks {
		known[c.Contents.Number] = c.Contents
	}
	return cat.source.build(ctx, known, false)
}

func (src *Source) build(ctx context.Context, indexed map[index.ChunkNumber]*index.Chunk, shared bool) (cat *Catalog, err error) {
	cat = &Catalog{source: src, Taken: time.Now().UnixNano(), shared: shared}
	if cat.Listing, err = src.Chunks.List(); err != nil {
		return nil, err
	}
	if cat.State, err = src.Meta.State(); err != nil {
		return nil, err
	}
	if cat.Listing.Damage != nil {
		cat.Damage.Add(cat.Listing.Damage)
	}
	decoded := map[string]*record.Series{}
	for i := range cat.Listing.Chunks {
		c := &Chunk{Info: &cat.Listing.Chunks[i], catalog: cat}
		if c.Damage != nil {
			cat.Damage.Add(c.Damage)
		}
		if c.Contents, err = src.ScanContents(c.Info, indexed[index.ChunkNumber(c.Number)], c.Published.End, &cat.Damage); err == nil {
			err = c.decodeSeries(decoded)
		}
		if err == nil && shared {
			err = c.hold()
		}
		if err == nil {
			cat.Chunks = append(cat.Chunks, c)
		}
		if err := cmp.Or(cat.Damage.Absorb(err), ctx.Err()); err != nil {
			cat.Close()
			return nil, err
		}
	}
	cat.gatherSessions()
	probe.CatalogLoaded(src.Chunks.Dir())
	return cat, nil
}

func (cat *Catalog) gatherSessions() {
	count := 0
	for _, c := range cat.Chunks {
		count += len(c.Contents.Sessions)
	}
	parts := make(Parts, 0, count)
	for _, c := range cat.Chunks {
		for i := range c.Contents.Sessions {
			if p := &c.Contents.Sessions[i]; !cat.State.Pruned.Has(uint64(p.ID)) {
				parts = append(parts, Part{Session: p, Chunk: c})
			}
		}
	}
	slices.SortFunc(parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Chunk.Number, b.Chunk.Number))
	})
	bySession := Runs(parts, func(a, b *Part) bool { return a.ID == b.ID })
	cat.Sessions = slices.AppendSeq(make([]Parts, 0, len(parts)), bySession)
}

// Runs yields the longest runs of items that belong together.
func Runs[S ~[]T, T any](items S, together func(a, b *T) bool) iter.Seq[S] {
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

// Parts returns those of a session, or nil.
func (cat *Catalog) Parts(id model.SessionID) Parts {
	i, found := slices.BinarySearchFunc(cat.Sessions, id, func(h Parts, id model.SessionID) int { return cmp.Compare(h.ID(), id) })
	if !found {
		return nil
	}
	return cat.Sessions[i]
}

// Session describes a session, or says why the store has none with the ID.
func (cat *Catalog) Session(id model.SessionID) (*Session, error) {
	switch parts := cat.Parts(id); {
	case parts != nil:
		return cat.Describe(parts), nil
	case id != 0 && uint64(id) <= cat.State.LastSession:
		return nil, fmt.Errorf("session %v: %w any more; %s", id, model.ErrNoSession, cat.whyGone(id))
	}
	return nil, fmt.Errorf("session %v: %w", id, model.ErrNoSession)
}

// ReportChunks returns the chunks that may hold the crash report of a session.
func (cat *Catalog) ReportChunks(s *Session) (chunks []*Chunk) {
	for _, c := range cat.Chunks {
		if c.Tag == record.ReportTag|chunkmgr.Tag(s.Parts.Last().Chunk.Number) {
			chunks = append(chunks, c)
		}
	}
	return chunks
}

// Alone returns a chunk with the given contents, outside any catalog.
func (src *Source) Alone(c *chunkmgr.Info, contents *index.Chunk) (*Chunk, error) {
	chunk := &Chunk{Info: c, Contents: contents, catalog: &Catalog{source: src}}
	return chunk, chunk.decodeSeries(map[string]*record.Series{})
}

package catalog

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A Chunk is a chunk as a catalog found it.
type Chunk struct {
	*chunkmgr.Info
	Contents *index.Chunk
	Series   []*record.Series // equal definitions in any chunks are the same pointer

	catalog *Catalog
	held    *chunkmgr.Reader // nil unless the catalog keeps the chunk open

	findParts sync.Once
	parts     map[model.SessionID]*index.Session

	countRecords sync.Once
	records      uint64
}

func (c *Chunk) decodeSeries(decoded map[string]*record.Series) (err error) {
	for _, definition := range c.Contents.Series {
		s := decoded[string(definition)]
		if s == nil {
			if s, err = record.DecodeSeries(definition); err != nil {
				return &chunkmgr.DamageError{Path: c.Path, Cause: err}
			}
			decoded[string(definition)] = s
		}
		c.Series = append(c.Series, s)
	}
	return nil
}

// Part returns what c holds of a session, or nil.
func (c *Chunk) Part(id model.SessionID) *index.Session {
	c.findParts.Do(func() {
		c.parts = make(map[model.SessionID]*index.Session, len(c.Contents.Sessions))
		for i := range c.Contents.Sessions {
			c.parts[model.SessionID(c.Contents.Sessions[i].ID)] = &c.Contents.Sessions[i]
		}
	})
	return c.parts[id]
}

// PartAt returns the part of the chunk's i'th session.
func (c *Chunk) PartAt(i int) *Part { return &Part{Session: &c.Contents.Sessions[i], Chunk: c} }

// HoldsAny reports whether c has records of any of the sessions.
func (c *Chunk) HoldsAny(sessions idset.Set) bool {
	return slices.ContainsFunc(c.Contents.Sessions, func(p index.Session) bool { return sessions.Has(uint64(p.ID)) })
}

// Records returns how many records c has, of all sessions.
func (c *Chunk) Records() uint64 {
	c.countRecords.Do(func() {
		for i := range c.Contents.Sessions {
			c.records += c.Contents.Sessions[i].Counts.Total()
		}
	})
	return c.records
}

// hold keeps the chunk's file open, which keeps it readable after it is unlinked. Chunks are
// held oldest first, since those are the likeliest to go.
func (c *Chunk) hold() (err error) {
	src := c.catalog.source
	if c.State == chunkmgr.Unreadable {
		return nil
	}
	if src.held.Add(1) <= sys.SpareFiles() {
		c.held, err = src.Chunks.OpenListed(c.Info)
	}
	if c.held == nil {
		src.held.Add(-1)
	}
	if errors.Is(err, model.ErrEvicted) {
		return err
	}
	return nil // a query that needs the chunk meets the fault again
}

func (c *Chunk) release() {
	if c.held != nil {
		_ = c.held.Close()
		c.catalog.source.held.Add(-1)
	}
}

// maxRunBytes is how much is read between checks for cancellation.
const maxRunBytes = 1 << 20

// Scan visits the records in the spans that want accepts, and logs those that it cannot read.
// If there are no such spans it does not open the chunk.
func (c *Chunk) Scan(ctx context.Context, log *record.DamageLog, want func(index.Span) bool, visit func(*record.Record)) (err error) {
	chunk, spans := c.held, c.Contents.Spans
	for i := 0; i < len(spans); i++ {
		if !want(spans[i]) {
			continue
		}
		from := spans[i].Offset
		for i+1 < len(spans) && spans[i+1].Offset-from < maxRunBytes && want(spans[i+1]) {
			i++
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if chunk == nil {
			if chunk, err = c.catalog.source.OpenChunk(c.Number); err != nil {
				if c.catalog.shared && errors.Is(err, model.ErrEvicted) {
					log.AddEviction()
				}
				return log.Absorb(err)
			}
			defer func() { err = errors.Join(err, chunk.Close()) }()
		}
		if err := record.Scan(chunk, from, c.Contents.SpanEnd(i), log, visit); err != nil {
			return err
		}
	}
	return nil
}

// OpenSynced returns c as far as it is synced, and keeps it open until release is called.
func (c *Chunk) OpenSynced() (synced *Chunk, release func(), err error) {
	src := c.catalog.source
	synced = &Chunk{Info: c.Info, Contents: c.Contents, Series: c.Series, catalog: c.catalog}
	if c.Contents.End > c.Synced.End {
		if synced.Contents, err = src.ScanContents(c.Info, nil, c.Synced.End, &record.DamageLog{}); err != nil {
			return nil, nil, err
		}
	}
	if synced.held, err = src.OpenChunk(c.Number); err != nil {
		return nil, nil, err
	}
	return synced, func() { _ = synced.held.Close() }, nil
}

package catalog

import (
	"context"
	"errors"
	"sync"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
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

// hold keeps the chunk's file open, which keeps it readable after it is unlinked. Chunks are
// held oldest first, since those are the likeliest to go.
func (c *Chunk) hold() (err error) {
	src := c.catalog.source
	if c.State == chunkmgr.Unreadable {
		return nil
	}
	if src.held.Add(1) <= sys.SpareFiles() {
		c.held, err = src.Chunks.OpenChunk(c.Number)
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

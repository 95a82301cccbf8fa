package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
)

func newRecord(b mmapring.Block) record {
	return record{index: b.Index, next: b.Next, kind: recordKind(b.Entry[0]), Decoder: wire.NewDecoder(b.Entry[1:])}
}

// damage describes why r has failed.
func (r *record) damage(path string) *chunkmgr.DamageError {
	return &chunkmgr.DamageError{Path: path, Offset: r.index.Offset(), Cause: fmt.Errorf("%v record: %w", r.kind, r.Err())}
}

// scanRecords visits the records in [from, to). A record is valid only during its
// visit, and is damaged if the visit leaves it failed. Damage goes to the log; with no
// log, the first ends the scan and is returned.
func scanRecords(chunk *chunkmgr.Reader, from, to uint32, log *damageLog, visit func(*record)) error {
	var r record
	for block, err := range mmapring.Scan(chunk, from, to) {
		if err == nil {
			r = newRecord(block)
			if visit(&r); r.Err() == nil {
				continue
			}
			err = r.damage(chunk.Path)
		}
		if log == nil {
			return err
		}
		if err := log.absorb(err); err != nil {
			return err
		}
	}
	return nil
}

func (st *Store) openChunk(n chunkmgr.Number) (*chunkmgr.Reader, error) {
	st.chunkReads.Add(1)
	return st.chunks.OpenChunk(n)
}

// maxRunBytes is how much is read between checks for cancellation.
const maxRunBytes = 1 << 20

// scan visits the records in the spans of c that want accepts. If there are none it
// does not open the chunk.
func (cat *catalog) scan(ctx context.Context, c *chunkEntry, want func(index.Span) bool, visit func(*record)) (err error) {
	var chunk *chunkmgr.Reader
	spans := c.summary.Spans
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
			if chunk, err = cat.st.openChunk(c.Number); err != nil {
				return cat.damage.absorb(err)
			}
			defer func() { err = errors.Join(err, chunk.Close()) }()
		}
		if err := scanRecords(chunk, from, c.summary.SpanEnd(i), &cat.damage, visit); err != nil {
			return err
		}
	}
	return nil
}

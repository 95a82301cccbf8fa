package query

import (
	"bytes"
	"context"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// RawBlocks answers [store.Store.RawBlocks].
func RawBlocks(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.RawBlock) bool) error {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	for _, c := range sel.chunksWith(func(p *index.Session) bool { return p.Counts.Raw > 0 }) {
		more := true
		holdsRaw := func(span index.Span) bool { return more && span.Kinds&record.KindSet(record.KindRaw) != 0 }
		err := sel.scan(ctx, c, holdsRaw, func(r *record.Record) {
			if r.Kind != record.KindRaw || r.Index <= q.After || !more {
				return
			}
			if id := r.Session(); sel.sessions[id] != nil {
				more = yield(model.RawBlock{Index: r.Index, Session: id, Data: bytes.Clone(r.Rest())})
			}
		})
		if err != nil || !more {
			return err
		}
	}
	return sel.damage.Err()
}

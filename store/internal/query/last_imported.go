package query

import (
	"context"
	"maps"
	"slices"

	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// LastImported returns the last profile of a lineage in the session itself, if it was reopened,
// or else in the latest import of the same name and labels. It returns nil if there
// is none, or if it is damaged.
func LastImported(ctx context.Context, cat *catalog.Catalog, id model.SessionID, header *record.SessionHeader, wanted record.Lineage) (*record.Ancestor, error) {
	var found *catalog.Part
	for _, h := range slices.Backward(cat.Sessions) {
		if o := h.Outline(); !o.Imported || string(o.Name) != header.Name || found != nil && h.ID() != id {
			continue
		}
		if p := h.LastWith(wanted); p != nil && maps.Equal(cat.Describe(h).Labels, header.Labels) {
			found = p
		}
	}
	if found == nil {
		return nil, nil
	}
	var last *record.Ancestor
	ofLineage := func(s *record.Series) bool { return s.Lineage() == wanted }
	reader := replay.NewReader(found.Chunk, ofLineage)
	err := found.Chunk.Scan(ctx, &record.DamageLog{}, replay.HoldsProfiles, func(r *record.Record) {
		if p := reader.Read(r, false); p != nil && p.Session == model.SessionID(found.ID) {
			last = &record.Ancestor{Session: p.Session, Index: p.Index, Time: p.Time, Table: reader.Table, Rows: p.Values}
		}
	})
	return last, err
}

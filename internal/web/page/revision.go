package page

import (
	"context"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

// settled is how long after its time a live session may still write a record.
const settled = 2 * time.Minute

// Revision returns a number that changes when an answer about the sessions of q may have. It reads no record.
func Revision(ctx context.Context, view *store.View, q store.Query) uint64 {
	h := fnv.New64a()
	for s, err := range view.Sessions(ctx, store.Query{Sessions: q.Sessions, Name: q.Name, Status: q.Status}) {
		if !s.Imported && !q.Until.IsZero() && s.End.Sub(q.Until) > settled {
			s.Last = 0
		}
		fmt.Fprintln(h, s.ID, s.Status, s.Last, s.EvictedRecords, s.Pinned, analysis.Failed(err))
	}
	return h.Sum64()
}

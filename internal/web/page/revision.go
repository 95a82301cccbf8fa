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

// drift is how far a window such as the last hour may move before it counts as another.
const drift = 5 * time.Second

// Revision returns a number that changes when an answer about the sessions of q may have. It reads no record.
func Revision(ctx context.Context, view *store.View, q store.Query) uint64 {
	h := fnv.New64a()
	fmt.Fprintln(h, q.Since.Truncate(drift).Unix(), q.Until.Truncate(drift).Unix())
	for s, err := range view.Sessions(ctx, store.Query{Sessions: q.Sessions, Name: q.Name, Status: q.Status}) {
		if !s.Imported && !q.Until.IsZero() && s.End.Sub(q.Until) > settled {
			s.Last = 0
		}
		fmt.Fprintln(h, s.ID, s.Status, s.Last, s.EvictedRecords, s.Pinned, analysis.Failed(err))
	}
	return h.Sum64()
}

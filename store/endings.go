package store

import (
	"context"
	"iter"

	"github.com/profstore/profstore/store/internal/endings"
)

// Endings yields why each session that q selects ended, if it crashed or has an [Exit]. It takes in the
// sessions of which only a summary is left. q's Thread and After do not apply.
func (r *questions) Endings(ctx context.Context, q Query) iter.Seq2[SessionEnding, error] {
	q.Thread, q.After, q.Summaries = "", 0, Summaries{Use: WhereEvicted}
	return stream(ctx, r, q, endings.Reports(r.st.reportToKeep).List)
}

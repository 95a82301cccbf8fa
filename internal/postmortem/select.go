package postmortem

import (
	"context"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// minSignature keeps most IDs of sessions from passing for the start of a signature.
const minSignature = 4

// IsSignature reports whether a text may be the start of one.
func IsSignature(text string) bool {
	return len(text) >= minSignature && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}

// candidates returns the sessions of which the one that ended last is to be shown.
func (q *Question) candidates(ctx context.Context, src analysis.Source) ([]store.SessionInfo, error) {
	var read analysis.Outcome
	query := src.Query
	query.Summaries = store.Summaries{Use: store.WhereEvicted}
	if q.Signature != "" || q.First || len(query.Sessions) == 0 && query.Status == 0 {
		ids, err := q.crashed(ctx, src.View, query)
		if read.Note(err); len(ids) == 0 {
			return nil, read.Err()
		}
		query.Sessions = ids
	}
	sessions, err := analysis.Collect(src.View.Sessions(ctx, query))
	read.Note(err)
	return slices.DeleteFunc(sessions, func(s store.SessionInfo) bool { return s.Merged > 0 }), read.Err()
}

// crashed returns the selected sessions that ended badly.
func (q *Question) crashed(ctx context.Context, view *store.View, query store.Query) (ids []store.SessionID, err error) {
	all, err := analysis.Collect(view.Endings(ctx, query))
	slices.SortStableFunc(all, func(a, b store.SessionEnding) int { return a.Last.Compare(b.Last) })
	var signature string
	for _, e := range all {
		if !e.IsCrash() || e.Merged || !strings.HasPrefix(e.Signature, strings.ToLower(q.Signature)) {
			continue
		}
		if q.Signature != "" && signature != "" && e.Signature != signature {
			return nil, selection.Errorf("signature: both %s and %s begin with %s; give more of it", signature, e.Signature, q.Signature)
		}
		signature, ids = e.Signature, append(ids, e.Session)
	}
	if q.First {
		return ids[:min(len(ids), 1)], err
	}
	return ids, err
}

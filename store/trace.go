package store

import (
	"context"
	"iter"

	"github.com/profstore/profstore/store/internal/query"
)

// WriteTrace commits a stretch of an execution trace, and returns the bytes that it takes. Other
// writes do not wait while it is compressed.
func (s *Session) WriteTrace(t Trace) (int64, error) { return s.writer.WriteTrace(&t) }

// Traces yields the traces of the sessions that q selects, if they touch its window. Those of a
// session come in the order of writing. If q uses summaries, so do those that were kept of the slowest intervals.
func (r *questions) Traces(ctx context.Context, q Query) iter.Seq2[Trace, error] {
	return stream(ctx, r, q, query.Traces)
}

// TraceInfos is Traces without the data.
func (r *questions) TraceInfos(ctx context.Context, q Query) iter.Seq2[TraceInfo, error] {
	return stream(ctx, r, q, query.TraceInfos)
}

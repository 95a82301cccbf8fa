package exporter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/exectrace"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// maxTraceBytes bounds the stored traces of one export, which is built in memory at several times that.
const maxTraceBytes = 16 << 20

// prepareTrace exports an execution trace. A file has no way to hold a gap, so of several stretches
// it takes the longest.
func prepareTrace(ctx context.Context, r Request) (Writer, error) {
	if r.Redact {
		return nil, selection.Errorf("an execution trace cannot be redacted")
	}
	r.Query.Summaries = store.Summaries{Use: store.WhereEvicted}
	var read analysis.Outcome
	var size int64
	analysis.Each(&read, r.View.TraceInfos(ctx, r.Query), analysis.Always(func(t store.TraceInfo) { size += t.Bytes }))
	if size > maxTraceBytes && r.MaxEvents > 0 {
		return nil, fmt.Errorf("%w: the selection has more than %d MiB of traces", store.ErrTooLarge, maxTraceBytes>>20)
	}
	traces, err := analysis.Collect(r.View.Traces(ctx, r.Query))
	if read.Note(err); read.Failure != nil {
		return nil, read.Failure
	}
	stretches := exectrace.Join(traces)
	if len(stretches) == 0 {
		return nil, selection.Errorf("no execution trace is selected; `profstore slow` shows which requests have one")
	}
	longest := slices.MaxFunc(stretches, func(a, b store.Trace) int { return cmp.Compare(a.End.Sub(a.Start), b.End.Sub(b.Start)) })
	if len(stretches) > 1 {
		r.Warnf("the selection has %d separate stretches of trace, and this is the longest; choose another by request, session or time", len(stretches))
	}
	return func(w io.Writer) error {
		_, err := w.Write(longest.Data)
		return err
	}, read.Partial
}

package query

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// TraceInfos answers [store.Store.TraceInfos].
func TraceInfos(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.TraceInfo) bool) error {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	if !sel.keptTraces(false, func(t model.Trace, size int64) bool {
		return yield(model.TraceInfo{Origin: t.Origin, Start: t.Start, End: t.End, Bytes: size})
	}) {
		return nil
	}
	for _, c := range sel.Chunks {
		for _, info := range sel.tracesIn(c) {
			if !yield(info) {
				return nil
			}
		}
	}
	return sel.damage.Err()
}

func (sel *selection) tracesIn(c *catalog.Chunk) (infos []model.TraceInfo) {
	for _, p := range c.Contents.Sessions {
		for _, t := range p.Traces {
			origin := model.Origin{Session: model.SessionID(p.ID), Index: record.IndexOf(c.Number, t.Offset)}
			if sel.sessions[origin.Session] != nil && t.Times.Overlaps(sel.window) && origin.Index > sel.query.After {
				infos = append(infos, model.TraceInfo{Origin: origin, Start: clock.Time(t.Times.Min), End: clock.Time(t.Times.Max), Bytes: int64(t.Bytes)})
			}
		}
	}
	return infos
}

// Traces answers [store.Store.Traces].
func Traces(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.Trace) bool) error {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	more := sel.keptTraces(true, func(t model.Trace, _ int64) bool { return yield(t) })
	if !more {
		return nil
	}
	for _, c := range sel.Chunks {
		wanted := sel.tracesIn(c)
		if len(wanted) == 0 {
			continue
		}
		holdsOne := func(span index.Span) bool {
			return more && span.Kinds&record.KindSet(record.KindTrace) != 0 && span.Times.Overlaps(sel.window)
		}
		err := sel.scan(ctx, c, holdsOne, func(r *record.Record) {
			if r.Kind != record.KindTrace || !more {
				return
			}
			if i := slices.IndexFunc(wanted, func(t model.TraceInfo) bool { return t.Index == r.Index }); i >= 0 {
				r.Session()
				r.TraceTimes()
				if data := r.TraceData(); r.Err() == nil {
					more = yield(model.Trace{Origin: wanted[i].Origin, Start: wanted[i].Start, End: wanted[i].End, Data: bytes.Clone(data)})
				}
			}
		})
		if err != nil || !more {
			return err
		}
	}
	return sel.damage.Err()
}

// keptTraces visits the selected traces whose chunks are gone, if the query uses summaries, and reports
// whether to go on.
func (sel *selection) keptTraces(withData bool, visit func(t model.Trace, size int64) bool) bool {
	if sel.summaries == nil {
		return true
	}
	entries := slices.DeleteFunc(slices.Clone(sel.summaries.Traces), func(e summary.Entry) bool {
		ids := slices.Collect(e.Sessions.All())
		return len(ids) != 1 || sel.sessions[model.SessionID(ids[0])] == nil || !e.Lifetime.Overlaps(sel.window)
	})
	slices.SortFunc(entries, func(a, b summary.Entry) int { return cmp.Compare(a.Lifetime.Min, b.Lifetime.Min) })
	seen := map[model.BlockIndex]bool{} // intervals that overlap each have a copy
	wanted := func(t *model.Trace) bool {
		return !seen[t.Index] && sel.Chunk(t.Index.Chunk()) == nil && sel.window.Overlaps(index.Range{Min: t.Start.UnixNano(), Max: t.End.UnixNano()})
	}
	for _, e := range entries {
		kept, sizes, err := sel.summaries.ReadTrace(e.ID, func(t *model.Trace) bool { return withData && wanted(t) })
		sel.note(err)
		for i, t := range kept.Traces {
			if !wanted(&t) {
				continue
			}
			if seen[t.Index] = true; !visit(t, sizes[i]) {
				return false
			}
		}
	}
	return true
}

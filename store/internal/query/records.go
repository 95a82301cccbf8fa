package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// describeRecord fills in what r says, and returns its series and its times, if a query goes by them.
func describeRecord(out *model.Record, r *record.Record, c *catalog.Chunk) (*record.Series, index.Range) {
	switch r.Kind {
	case record.KindSession:
		out.Session = r.Session()
		h := record.DecodeSessionHeader(&r.Decoder)
		out.Time, out.Summary = clock.Time(h.Start), h.Name
		for _, key := range slices.Sorted(maps.Keys(h.Labels)) {
			out.Summary += " " + key + "=" + h.Labels[key]
		}
		if h.Continued {
			out.Summary += ", continued"
		}
	case record.KindSessionEnd:
		out.Session, out.Time = r.Session(), clock.Time(r.Varint())
	case record.KindRaw:
		out.Session = r.Session()
		data := r.Rest()
		out.Summary = fmt.Sprintf("%q", data[:min(len(data), 32)])
	case record.KindSeries:
		if id := r.SeriesID(len(c.Series)); r.Err() == nil {
			out.Summary = fmt.Sprintf("%d is %s", id+1, c.Series[id])
		}
	case record.KindProfile:
		head := r.ProfileHead(len(c.Series))
		if r.Err() != nil {
			break
		}
		out.Session, out.Time = head.Session, clock.Time(head.Time)
		out.Summary = fmt.Sprintf("%s, series %d, %v", c.Series[head.Series].Kind, head.Series+1, head.Duration.Round(time.Millisecond))
		if head.Base != 0 {
			out.Summary += fmt.Sprintf(", as changes from %v", record.IndexOf(c.Number, head.Base))
		}
		return c.Series[head.Series], record.Lasting(head.Time, 0)
	case record.KindThread:
		id, t := r.Uvarint(), r.Thread()
		out.Summary = fmt.Sprintf("%d is %s (%d/%d)", id, t.Name, t.PID, t.ID)
	case record.KindMarkerType:
		out.Summary = fmt.Sprintf("%d is %s", r.Uvarint(), r.MarkerType().Name())
	case record.KindMarkerName, record.KindCounter:
		out.Summary = fmt.Sprintf("%d is %s", r.Uvarint(), r.Text())
	case record.KindCrashReport:
		out.Session, out.Time = r.Session(), clock.Time(r.Varint())
	case record.KindTrace:
		out.Session = r.Session()
		times := r.TraceTimes()
		out.Time, out.Summary = clock.Time(times.Min), time.Duration(times.Max-times.Min).Round(time.Millisecond).String()
		return nil, times
	case record.KindGroup:
		out.Summary = fmt.Sprintf("the next %d bytes count only as a whole", r.Uvarint())
	default:
		if r.Kind.IsEvent() || r.Kind == record.KindEvents {
			return nil, describeEvents(out, r, c)
		}
	}
	return nil, index.NoTime()
}

func describeEvents(out *model.Record, r *record.Record, c *catalog.Chunk) index.Range {
	out.Session = r.Session()
	times, count := index.NoTime(), 0
	r.Events(c.Part(out.Session), len(c.Series), &record.Event{}, func(e *record.Event) {
		times, count = times.Union(e.Times()), count+1
		switch {
		case r.Kind == record.KindEvents:
			out.Summary = fmt.Sprintf("%d events", count)
		case e.Kind == record.KindSample:
			out.Summary = fmt.Sprintf("series %d, thread %d, stack %d, %v", e.Series+1, e.Thread, e.Key.Stack, e.Values)
		case e.Kind == record.KindMarker || e.Kind == record.KindOpenInterval:
			out.Summary = fmt.Sprintf("%v, type %d, name %d, thread %d", e.Phase, e.Tag, e.Name, e.Thread)
		case e.Kind == record.KindCounterValue:
			out.Summary = fmt.Sprintf("counter %d is %.16g", e.Counter, e.Level.Value)
		case e.Kind == record.KindPause:
			out.Summary = e.Reason
		}
	})
	out.Time = clock.Time(times.Min)
	return times
}

// Records answers [store.Store.Records].
func Records(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.Record) bool) error {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	more := true
	chunks := sel.chunksWith(func(*index.Session) bool { return true })
	for _, c := range sel.Chunks {
		if c.Tag&record.ReportTag != 0 { // the index does not say whose report it is
			chunks = append(chunks, c)
		}
	}
	slices.SortFunc(chunks, func(a, b *catalog.Chunk) int { return cmp.Compare(a.Number, b.Number) })
	for _, c := range chunks {
		err := sel.scan(ctx, c, func(index.Span) bool { return more }, func(r *record.Record) {
			entry := *r
			out := model.Record{Index: r.Index, Kind: r.Kind.String(), Entry: append([]byte{byte(r.Kind)}, entry.Rest()...)}
			of, times := describeRecord(&out, r, c)
			if r.Err() == nil && r.Index > q.After && (out.Session == 0 || sel.sessions[out.Session] != nil) &&
				(of == nil || selectsSeries(&q, of)) && (times.Empty() || sel.window.Overlaps(times)) {
				more = yield(out)
			}
		})
		if err != nil {
			return err
		}
	}
	return sel.damage.Err()
}

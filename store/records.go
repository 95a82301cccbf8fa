package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
)

// A Record is a block as it is stored, for looking into a store's workings.
type Record struct {
	Index   BlockIndex
	Kind    string    // as docs/format.md names it
	Session SessionID // 0 for a definition that a chunk's sessions share
	Time    time.Time // zero if it has none
	Summary string    // for people; its wording may change
	Entry   []byte
}

// Records yields the records of the sessions that q selects, and the definitions in
// their chunks, by index. A window leaves out the records whose time is outside it.
func (st *Store) Records(ctx context.Context, q Query) iter.Seq2[Record, error] {
	return stream(func(yield func(Record) bool) error {
		sel, err := st.selectSessions(ctx, q)
		if err != nil {
			return err
		}
		more := true
		chunks := sel.chunksWith(func(*index.Session) bool { return true })
		for _, c := range sel.chunks {
			if c.Tag&reportTag != 0 { // the index does not say whose report it is
				chunks = append(chunks, c)
			}
		}
		slices.SortFunc(chunks, func(a, b *chunkEntry) int { return cmp.Compare(a.Number, b.Number) })
		for _, c := range chunks {
			err := sel.scan(ctx, c, func(index.Span) bool { return more }, func(r *record) {
				entry := *r
				out := Record{Index: r.index, Kind: r.kind.String(), Entry: append([]byte{byte(r.kind)}, entry.Rest()...)}
				of, times := out.describe(r, c)
				if r.Err() == nil && r.index > q.After && (out.Session == 0 || sel.sessions[out.Session] != nil) &&
					(of == nil || q.selects(of)) && (times.Empty() || sel.window.Overlaps(times)) {
					more = yield(out)
				}
			})
			if err != nil {
				return err
			}
		}
		return sel.damage.err()
	})
}

// describe fills in what r says, and returns its series and its times, if a query goes by them.
func (out *Record) describe(r *record, c *chunkEntry) (*series, index.Range) {
	switch r.kind {
	case kindSession:
		out.Session = r.session()
		h := decodeSessionHeader(&r.Decoder)
		out.Time, out.Summary = timeOf(h.start), h.name
		for _, key := range slices.Sorted(maps.Keys(h.labels)) {
			out.Summary += " " + key + "=" + h.labels[key]
		}
		if h.continued {
			out.Summary += ", continued"
		}
	case kindSessionEnd:
		out.Session, out.Time = r.session(), timeOf(r.Varint())
	case kindRaw:
		out.Session = r.session()
		data := r.Rest()
		out.Summary = fmt.Sprintf("%q", data[:min(len(data), 32)])
	case kindSeries:
		if id := r.seriesID(len(c.series)); r.Err() == nil {
			out.Summary = fmt.Sprintf("%d is %s", id+1, c.series[id])
		}
	case kindProfile:
		head := r.profileHead(len(c.series))
		if r.Err() != nil {
			break
		}
		out.Session, out.Time = head.session, timeOf(head.time)
		out.Summary = fmt.Sprintf("%s, series %d, %v", c.series[head.series].kind, head.series+1, head.duration.Round(time.Millisecond))
		if head.base != 0 {
			out.Summary += fmt.Sprintf(", as changes from %v", indexOf(c.Number, head.base))
		}
		return c.series[head.series], lasting(head.time, 0)
	case kindThread:
		id, t := r.Uvarint(), r.thread()
		out.Summary = fmt.Sprintf("%d is %s (%d/%d)", id, t.Name, t.PID, t.ID)
	case kindMarkerType:
		out.Summary = fmt.Sprintf("%d is %s", r.Uvarint(), r.markerType().Name())
	case kindMarkerName, kindCounter:
		out.Summary = fmt.Sprintf("%d is %s", r.Uvarint(), r.Text())
	case kindCrashReport:
		out.Session, out.Time = r.session(), timeOf(r.Varint())
	case kindGroup:
		out.Summary = fmt.Sprintf("the next %d bytes count only as a whole", r.Uvarint())
	default:
		if r.kind.isEvent() || r.kind == kindEvents {
			return nil, out.describeEvents(r, c)
		}
	}
	return nil, index.NoTime()
}

func (out *Record) describeEvents(r *record, c *chunkEntry) index.Range {
	out.Session = r.session()
	times, count := index.NoTime(), 0
	r.events(c.part(out.Session), len(c.series), &event{}, func(e *event) {
		times, count = times.Union(e.times()), count+1
		switch {
		case r.kind == kindEvents:
			out.Summary = fmt.Sprintf("%d events", count)
		case e.kind == kindSample:
			out.Summary = fmt.Sprintf("series %d, thread %d, stack %d, %v", e.series+1, e.thread, e.key.Stack, e.values)
		case e.kind == kindMarker:
			out.Summary = fmt.Sprintf("%v, type %d, name %d, thread %d", e.phase, e.tag, e.name, e.thread)
		case e.kind == kindCounterValue:
			out.Summary = fmt.Sprintf("counter %d is %.16g", e.counter, e.level.value)
		case e.kind == kindPause:
			out.Summary = e.reason
		}
	})
	out.Time = timeOf(times.Min)
	return times
}

package store

import (
	"context"
	"fmt"
	"iter"
	"strings"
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
		for _, c := range sel.chunksWith(func(*index.Session) bool { return true }) {
			err := sel.scan(ctx, c, func(index.Span) bool { return more }, func(r *record) {
				entry := *r
				out := Record{Index: r.index, Kind: r.kind.String(), Entry: append([]byte{byte(r.kind)}, entry.Rest()...)}
				of := out.describe(r, c)
				if r.Err() == nil && (out.Session == 0 || sel.sessions[out.Session] != nil) &&
					(of == nil || q.selects(of) && sel.window.Overlaps(lasting(out.Time.UnixNano(), 0))) {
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

// describe fills in what r says, and returns its series if it has one.
func (out *Record) describe(r *record, c *chunkEntry) *series {
	switch r.kind {
	case kindSession:
		out.Session = r.session()
		h := decodeSessionHeader(&r.Decoder)
		out.Time, out.Summary = timeOf(h.start), fmt.Sprintf("%s %v", h.name, h.labels)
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
			out.Summary = fmt.Sprintf("%d is %s", id, c.series[id])
		}
	case kindProfile:
		head := r.profileHead(len(c.series))
		if r.Err() != nil {
			return nil
		}
		out.Session, out.Time = head.session, timeOf(head.time)
		out.Summary = fmt.Sprintf("%s, series %d, %v", c.series[head.series].kind, head.series, head.duration.Round(time.Millisecond))
		if head.base != 0 {
			out.Summary += fmt.Sprintf(", as changes from %v", indexOf(c.Number, head.base))
		}
		return c.series[head.series]
	}
	return nil
}

func (s *series) String() string {
	var types []string
	for _, t := range s.types {
		types = append(types, t.String())
	}
	return fmt.Sprintf("%s: %s", s.kind, strings.Join(types, ", "))
}

package write

import (
	"slices"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// Bounds on the open intervals of a session. The oldest are preferred, since they have hung longest.
const (
	maxOpenIntervals    = 4096 // that are remembered
	maxCarriedIntervals = 32   // that each new chunk repeats
	maxCarriedPayload   = 256  // bytes; the attributes of a larger start are left out
)

// openIntervals has the starts that have had no end, in the order of writing. Each new chunk
// repeats them, so that an interval that hangs outlives the chunk that it began in.
type openIntervals struct {
	starts []int64         // searched apart from the rest, for speed
	all    []*openInterval // those beyond len(starts) are spare, so that a start allocates nothing
	types  record.Cache[markers.ID, *markers.Type]
}

// An openInterval holds copies. A pointer taken from the marker would move the caller's attributes to the heap.
type openInterval struct {
	typ            *markers.Type
	name, category []byte
	thread         model.Thread
	payload        []byte
}

func threadOf(m *model.Marker) (t model.Thread) {
	if m.Thread != nil {
		t = *m.Thread
	}
	return t
}

// begin remembers a start that was written with a time.
func (o *openIntervals) begin(m *model.Marker, at int64) {
	n := len(o.starts)
	if n == maxOpenIntervals {
		return
	}
	if n == len(o.all) {
		o.all = append(o.all, &openInterval{})
	}
	open := o.all[n]
	open.typ, open.thread = o.copyOf(m.Type), threadOf(m)
	open.name, open.category = append(open.name[:0], m.Name...), append(open.category[:0], m.Category...)
	if open.payload = m.Type.AppendPayload(open.payload[:0], m.Attrs); len(open.payload) > maxCarriedPayload {
		open.payload = nil
	}
	o.starts = append(o.starts, at)
}

func (o *openIntervals) copyOf(t *markers.Type) *markers.Type {
	if t == nil {
		return nil
	}
	known := o.types.Get(new(t.ID()))
	if known == nil {
		if len(o.types.Entries) >= maxOpenIntervals {
			o.types = record.Cache[markers.ID, *markers.Type]{}
		}
		known, _ = markers.DecodeType(t.AppendSchema(nil)) // a type's own schema is valid
		o.types.Put(t.ID(), known)
	}
	return known
}

// end forgets the start that a reader would pair an end with.
func (o *openIntervals) end(m *model.Marker) {
	anyStart, start := m.Start.IsZero(), m.Start.UnixNano()
	for i, at := range slices.Backward(o.starts) {
		if (anyStart || at == start) && string(o.all[i].name) == m.Name && o.all[i].thread == threadOf(m) {
			spare := o.all[i]
			copy(o.all[i:], o.all[i+1:len(o.starts)])
			o.starts = slices.Delete(o.starts, i, i+1)
			o.all[len(o.starts)] = spare
			return
		}
	}
}

// note takes a marker that was written. One with no time of its own was stamped at about now.
func (o *openIntervals) note(m *model.Marker, now func() int64) {
	switch {
	case m.Phase == markers.End:
		o.end(m)
	case m.Phase == markers.Start && m.Start.IsZero():
		o.begin(m, now())
	case m.Phase == markers.Start:
		o.begin(m, m.Start.UnixNano())
	}
}

// noteTimeline takes the markers of a timeline, in the order of time in which they were written.
func (o *openIntervals) noteTimeline(t *model.Timeline, now func() int64) {
	var halves []*model.Marker
	for i := range t.Markers {
		if m := &t.Markers[i]; m.Phase == markers.Start || m.Phase == markers.End {
			halves = append(halves, m)
		}
	}
	slices.SortStableFunc(halves, func(a, b *model.Marker) int { return a.Time().Compare(b.Time()) })
	for _, m := range halves {
		o.note(m, now)
	}
}

// encode appends the body of the i'th start.
func (o *openIntervals) encode(e *record.EventEncoder, i int) {
	open := o.all[i]
	m := model.Marker{Type: open.typ, Name: string(open.name), Category: string(open.category), Phase: markers.Start, Start: time.Unix(0, o.starts[i])}
	if open.thread != (model.Thread{}) {
		m.Thread = &open.thread
	}
	_ = e.Marker(&m) // it was written before
	e.Encoder = append(e.Encoder, open.payload...)
}

package replay

import (
	"bytes"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// An EventReader holds the definitions of one chunk, as far as it has been read.
type EventReader struct {
	*Reader     // for its symbols and labels
	Threads     map[record.LocalID]*model.Thread
	Types       map[index.MarkerTag]*markers.Type
	MarkerNames map[record.LocalID]record.MarkerName
	Counters    map[record.LocalID]*model.Counter

	shared    *Shared
	undecoded [][]byte // symbols records, until an event needs them
}

// Shared makes equal definitions in different chunks the same pointer.
type Shared struct {
	threads   map[model.Thread]*model.Thread
	counters  map[model.Counter]*model.Counter
	types     map[markers.ID]*markers.Type
	samplings map[*record.Series]*model.Sampling
}

// share returns the pointer that known has for key, which is v if it had none.
func share[K comparable, V any](known *map[K]*V, key K, v *V) *V {
	if *known == nil {
		*known = map[K]*V{}
	}
	if (*known)[key] == nil {
		(*known)[key] = v
	}
	return (*known)[key]
}

// NewEventReader returns an EventReader that has read nothing of c.
func NewEventReader(c *catalog.Chunk, shared *Shared) *EventReader {
	return &EventReader{
		Reader: NewReader(c, func(*record.Series) bool { return false }), shared: shared,
		Threads: map[record.LocalID]*model.Thread{0: nil}, Types: map[index.MarkerTag]*markers.Type{0: nil},
		MarkerNames: map[record.LocalID]record.MarkerName{}, Counters: map[record.LocalID]*model.Counter{},
	}
}

// Define takes the next record. If that defines a thread, a marker or a counter, it returns its ID.
func (er *EventReader) Define(r *record.Record) (id record.LocalID) {
	if r.Kind == record.KindSymbols {
		er.undecoded = append(er.undecoded, bytes.Clone(r.Rest()))
	}
	if !r.Kind.DefinesEvents() {
		return 0
	}
	switch id = r.LocalID(); r.Kind {
	case record.KindThread:
		t := r.Thread()
		er.Threads[id] = share(&er.shared.threads, t, &t)
	case record.KindMarkerType:
		if t := r.MarkerType(); t != nil {
			er.Types[index.MarkerTag(id)] = share(&er.shared.types, t.ID(), t)
		}
	case record.KindMarkerName:
		er.MarkerNames[id] = r.MarkerName()
	case record.KindCounter:
		c := r.Counter()
		er.Counters[id] = share(&er.shared.counters, c, &c)
	}
	return id
}

// HasSymbolsOf reports whether the stack and labels of e are defined. It decodes symbols only once
// an event needs them, since markers seldom do, and profiles in the same chunk define many.
func (er *EventReader) HasSymbolsOf(e *record.Event) bool {
	has := func() bool {
		return int64(e.Key.Stack) <= int64(er.Table.Stacks.Len()) && int64(e.Key.Labels) <= int64(er.Table.Labels.Len())
	}
	for ; !has() && len(er.undecoded) > 0; er.undecoded = er.undecoded[1:] {
		d := wire.NewDecoder(er.undecoded[0])
		er.Table.Extend(&d)
	}
	return has()
}

// Sample returns the sample that e is.
func (er *EventReader) Sample(e *record.Event) model.TimedSample {
	s := er.Chunk.Series[e.Series]
	sampling := er.shared.samplings[s]
	if sampling == nil {
		sampling = share(&er.shared.samplings, s, &model.Sampling{Kind: s.Kind, Types: s.Types, DefaultType: s.DefaultType, Interval: s.Interval})
	}
	return model.TimedSample{
		Origin: e.Origin(), Sampling: sampling, Time: clock.Time(e.Time), Thread: er.Threads[e.Thread],
		Stack: er.Names.Stack(e.Key.Stack), Values: slices.Clone(e.Values), Labels: er.Names.LabelSet(e.Key.Labels),
	}
}

// Marker returns the marker that e is, and whether its payload is intact. If not, that is logged.
func (er *EventReader) Marker(e *record.Event, damage *record.DamageLog) (model.Marker, bool) {
	name := er.MarkerNames[e.Name]
	m := model.Marker{
		Origin: e.Origin(), Type: er.Types[e.Tag], Name: name.Name, Category: name.Category, Phase: e.Phase,
		Start: clock.Time(e.Time), Thread: er.Threads[e.Thread], Stack: er.Names.Stack(e.Key.Stack),
	}
	if e.HasOther {
		m.End = clock.Time(e.Other)
	}
	if m.Phase == markers.End {
		m.Start, m.End = m.End, m.Start
	}
	var err error
	if m.Attrs, err = m.Type.DecodePayload(e.Payload); err != nil {
		damage.Add(&chunkmgr.DamageError{Path: er.Chunk.Path, Offset: e.Index.Offset(), Cause: err})
	}
	return m, err == nil
}

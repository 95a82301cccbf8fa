package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// readEvents yields the events that q and f select and convert accepts.
func readEvents[T any](ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(T) bool, f eventFilter, convert func(*eventReader, *record.Event) (T, bool)) error {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	return cmp.Or(yieldEvents(ctx, sel, f, convert, yield), sel.damage.Err())
}

func yieldEvents[T any](ctx context.Context, sel *selection, f eventFilter, convert func(*eventReader, *record.Event) (T, bool), yield func(T) bool) error {
	return sel.events(ctx, f, func(r *eventReader, e *record.Event) bool {
		v, ok := convert(r, e)
		return !ok || yield(v)
	})
}

func (er *eventReader) sample(e *record.Event) (model.TimedSample, bool) { return er.Sample(e), true }

func markerQuery(q model.Query) (model.Query, eventFilter) {
	f := eventFilter{kinds: record.KindSet(record.KindMarker), markerType: q.Type}
	q.Type = ""
	return q, f
}

func (er *eventReader) marker(e *record.Event) (model.Marker, bool) {
	return er.Marker(e, &er.sel.damage)
}

func counterQuery(q model.Query) (model.Query, eventFilter, func(*eventReader, *record.Event) (model.CounterValue, bool)) {
	name := q.Type
	q.Type = ""
	return q, eventFilter{kinds: record.KindSet(record.KindCounterValue)}, func(er *eventReader, e *record.Event) (model.CounterValue, bool) {
		c := er.Counters[e.Counter]
		return model.CounterValue{Origin: e.Origin(), Counter: c, Time: clock.Time(e.Time), Value: e.Level.Value, Changes: e.Level.Changes},
			(name == "" || c.Name == name) && (!e.Carried || er.sel.sessions[e.Session].Parts[0].Chunk == er.Chunk)
	}
}

// Samples answers [store.Store.Samples].
func Samples(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.TimedSample) bool) error {
	if cputime.IsAskedBy(q.Type) {
		adder, yieldAsItIs := cputime.Adder{}, yield
		yield = func(s model.TimedSample) bool {
			adder.Add(&s)
			return yieldAsItIs(s)
		}
	}
	return readEvents(ctx, cat, q, yield, eventFilter{kinds: record.KindSet(record.KindSample)}, (*eventReader).sample)
}

// Markers answers [store.Store.Markers].
func Markers(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.Marker) bool) error {
	q, f := markerQuery(q)
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	if sel.useSummaries(model.OfMarkers); !sel.yieldOpen(f.markerType, yield) {
		return nil
	}
	return cmp.Or(yieldEvents(ctx, sel, f, (*eventReader).marker, yield), sel.damage.Err())
}

// EvictedStarts answers [store.Store.EvictedStarts].
func EvictedStarts(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.Marker) bool) error {
	q, f := markerQuery(q)
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	f.kinds, f.anyTime = record.KindSet(record.KindOpenInterval), true
	isFirstPart := func(c *catalog.Chunk, id model.SessionID) bool { return sel.sessions[id].Parts[0].Chunk == c }
	f.part = func(c *catalog.Chunk, p *index.Session) bool { return isFirstPart(c, model.SessionID(p.ID)) }
	convert := func(er *eventReader, e *record.Event) (model.Marker, bool) {
		m, ok := er.marker(e)
		return m, ok && isFirstPart(er.Chunk, e.Session)
	}
	return cmp.Or(yieldEvents(ctx, sel, f, convert, yield), sel.damage.Err())
}

// Counters answers [store.Store.Counters].
func Counters(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.CounterValue) bool) error {
	q, f, convert := counterQuery(q)
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	sel.useSummaries(model.OfCounters)
	return cmp.Or(yieldEvents(ctx, sel, f, convert, yield), sel.damage.Err())
}

// Overheads answers [store.Store.Overheads].
func Overheads(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.Overhead) bool) error {
	return readEvents(ctx, cat, q, yield, eventFilter{kinds: record.KindSet(record.KindOverhead)}, func(_ *eventReader, e *record.Event) (model.Overhead, bool) {
		o := e.Overhead
		o.Origin, o.Time = e.Origin(), clock.Time(e.Time)
		return o, true
	})
}

// Pauses answers [store.Store.Pauses].
func Pauses(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.Pause) bool) error {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	// A pause is stored when it begins, in each chunk while it lasts, and when it ends.
	type identity struct {
		session model.SessionID
		reason  string
		start   int64
	}
	var all []model.Pause
	open, seen := map[identity]int{}, map[identity]int{}
	add := func(among map[identity]int, origin model.Origin, id identity) *model.Pause {
		i, known := among[id]
		if !known {
			i, open[id], seen[id] = len(all), len(all), len(all)
			all = append(all, model.Pause{Origin: origin, Reason: id.reason, Start: clock.Time(id.start)})
		}
		return &all[i]
	}
	err = sel.events(ctx, eventFilter{kinds: record.KindSet(record.KindPause), anyTime: true}, func(_ *eventReader, e *record.Event) bool {
		id := identity{e.Session, e.Reason, e.Time}
		if p := add(open, e.Origin(), id); e.HasOther {
			p.End = clock.Time(e.Other)
			delete(open, id)
		}
		return true
	})
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(sel.sessions)) {
		for _, part := range sel.sessions[id].summary {
			for _, kept := range part.Pauses {
				if p := add(seen, model.Origin{Session: id}, identity{id, kept.Reason, kept.Start}); kept.End != 0 {
					p.End = clock.Time(kept.End)
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b model.Pause) int { return a.Start.Compare(b.Start) })
	for _, p := range all {
		if sel.window.Overlaps(index.Range{Min: p.Start.UnixNano(), Max: cmp.Or(p.End, clock.Latest).UnixNano()}) && !yield(p) {
			break
		}
	}
	return sel.damage.Err()
}

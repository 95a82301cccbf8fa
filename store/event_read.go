package store

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/markers"
)

// readEvents yields the events that q and f select and convert accepts.
func readEvents[T any](ctx context.Context, st *Store, q Query, f eventFilter, convert func(*eventReader, *event) (T, bool)) iter.Seq2[T, error] {
	return stream(func(yield func(T) bool) error {
		sel, err := st.selectSessions(ctx, q)
		if err != nil {
			return err
		}
		return cmp.Or(yieldEvents(ctx, sel, f, convert, yield), sel.damage.err())
	})
}

func yieldEvents[T any](ctx context.Context, sel *selection, f eventFilter, convert func(*eventReader, *event) (T, bool), yield func(T) bool) error {
	return sel.events(ctx, f, func(r *eventReader, e *event) bool {
		v, ok := convert(r, e)
		return !ok || yield(v)
	})
}

// Samples yields the timestamped samples that q selects, in the order of writing. That, like
// the order of all events, need not be the order of time.
func (st *Store) Samples(ctx context.Context, q Query) iter.Seq2[TimedSample, error] {
	return readEvents(ctx, st, q, eventFilter{kinds: kindSet(kindSample)}, (*eventReader).sample)
}

func (er *eventReader) sample(e *event) (TimedSample, bool) {
	s := er.chunk.series[e.series]
	sampling := er.sel.shared.samplings[s]
	if sampling == nil {
		sampling = share(&er.sel.shared.samplings, s, &Sampling{Kind: s.kind, Types: s.types, DefaultType: s.defaultType, Interval: s.interval})
	}
	return TimedSample{
		Origin: e.origin(), Sampling: sampling, Time: timeOf(e.time), Thread: er.threads[e.thread],
		Stack: er.names.stack(e.key.Stack), Values: slices.Clone(e.values), Labels: er.names.labelSet(e.key.Labels),
	}, true
}

// Markers yields the markers that q selects, in the order of writing.
func (st *Store) Markers(ctx context.Context, q Query) iter.Seq2[Marker, error] {
	q, f := markerQuery(q)
	return readEvents(ctx, st, q, f, (*eventReader).marker)
}

func markerQuery(q Query) (Query, eventFilter) {
	f := eventFilter{kinds: kindSet(kindMarker), markerType: q.Type}
	q.Type = ""
	return q, f
}

func (er *eventReader) marker(e *event) (Marker, bool) {
	name := er.markerNames[e.name]
	m := Marker{
		Origin: e.origin(), Type: er.types[e.tag], Name: name.name, Category: name.category, Phase: e.phase,
		Start: timeOf(e.time), Thread: er.threads[e.thread], Stack: er.names.stack(e.key.Stack),
	}
	if e.hasOther {
		m.End = timeOf(e.other)
	}
	if m.Phase == markers.End {
		m.Start, m.End = m.End, m.Start
	}
	var err error
	if m.Attrs, err = m.Type.DecodePayload(e.payload); err != nil {
		er.sel.damage.add(&chunkmgr.DamageError{Path: er.chunk.Path, Offset: e.index.Offset(), Cause: err})
	}
	return m, err == nil
}

// Counters yields the counter values that q selects, in the order of writing. If a session's
// start is evicted, the levels that it had reached come first.
func (st *Store) Counters(ctx context.Context, q Query) iter.Seq2[CounterValue, error] {
	q, f, convert := counterQuery(q)
	return readEvents(ctx, st, q, f, convert)
}

func counterQuery(q Query) (Query, eventFilter, func(*eventReader, *event) (CounterValue, bool)) {
	name := q.Type
	q.Type = ""
	return q, eventFilter{kinds: kindSet(kindCounterValue)}, func(er *eventReader, e *event) (CounterValue, bool) {
		c := er.counters[e.counter]
		return CounterValue{Origin: e.origin(), Counter: c, Time: timeOf(e.time), Value: e.level.value, Changes: e.level.changes},
			(name == "" || c.Name == name) && (!e.carried || er.sel.sessions[e.session].parts[0].chunk == er.chunk)
	}
}

// Overheads yields the overhead figures that q selects, in the order of writing.
func (st *Store) Overheads(ctx context.Context, q Query) iter.Seq2[Overhead, error] {
	return readEvents(ctx, st, q, eventFilter{kinds: kindSet(kindOverhead)}, func(_ *eventReader, e *event) (Overhead, bool) {
		o := e.overhead
		o.Origin, o.Time = e.origin(), timeOf(e.time)
		return o, true
	})
}

// Pauses yields the pauses that q selects, by their start.
func (st *Store) Pauses(ctx context.Context, q Query) iter.Seq2[Pause, error] {
	return stream(func(yield func(Pause) bool) error {
		sel, err := st.selectSessions(ctx, q)
		if err != nil {
			return err
		}
		// A pause is stored when it begins, in each chunk while it lasts, and when it ends.
		type identity struct {
			session SessionID
			reason  string
			start   int64
		}
		var all []Pause
		open := map[identity]int{}
		err = sel.events(ctx, eventFilter{kinds: kindSet(kindPause), anyTime: true}, func(_ *eventReader, e *event) bool {
			id := identity{e.session, e.reason, e.time}
			i, known := open[id]
			if !known {
				i, open[id] = len(all), len(all)
				all = append(all, Pause{Origin: e.origin(), Reason: e.reason, Start: timeOf(e.time)})
			}
			if e.hasOther {
				all[i].End = timeOf(e.other)
				delete(open, id)
			}
			return true
		})
		if err != nil {
			return err
		}
		slices.SortStableFunc(all, func(a, b Pause) int { return a.Start.Compare(b.Start) })
		for _, p := range all {
			if sel.window.Overlaps(index.Range{Min: p.Start.UnixNano(), Max: cmp.Or(p.End, latestTime).UnixNano()}) && !yield(p) {
				break
			}
		}
		return sel.damage.err()
	})
}

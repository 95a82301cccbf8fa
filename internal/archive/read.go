package archive

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/profstore/profstore/store"
)

// readRecords adds to the batch what lies past the jobs' cursors, and moves those on.
func (p *pass) readRecords(ctx context.Context, jobs []*job) error {
	b := p.batch
	for _, shipKind := range []func(context.Context, *pass, []*job) error{
		reader[store.StoredProfile]{profileRecords, p.st.Profiles, func(r *store.StoredProfile) store.Origin { return r.Origin }, b.addProfile}.ship,
		reader[store.TimedSample]{sampleRecords, p.st.Samples, func(r *store.TimedSample) store.Origin { return r.Origin }, b.addSample}.ship,
		reader[store.Marker]{markerRecords, p.st.Markers, func(r *store.Marker) store.Origin { return r.Origin }, b.addMarker}.ship,
		reader[store.CounterValue]{counterRecords, p.st.Counters, func(r *store.CounterValue) store.Origin { return r.Origin }, b.addCounter}.ship,
		// Raw blocks have no table. They are counted, or they would pass for lost.
		reader[store.RawBlock]{rawRecords, p.st.RawBlocks, func(r *store.RawBlock) store.Origin { return store.Origin{Session: r.Session, Index: r.Index} }, func(*job, *store.RawBlock) {}}.ship,
	} {
		if err := shipKind(ctx, p, jobs); err != nil {
			return err
		}
	}
	return nil
}

// A reader ships the records of one kind.
type reader[T any] struct {
	kind    recordKind
	records func(context.Context, store.Query) iter.Seq2[T, error]
	origin  func(*T) store.Origin
	add     func(*job, *T)
}

func (r reader[T]) ship(ctx context.Context, p *pass, jobs []*job) error {
	// One query serves many sessions, from the earliest of their cursors. New sessions get
	// their own, or each would have the others read from their start.
	fresh, begun := map[store.SessionID]*job{}, map[store.SessionID]*job{}
	for _, j := range jobs {
		switch through := j.Through[r.kind]; {
		case j.held()[r.kind] == 0 || through >= j.info.Last:
		case through == 0:
			fresh[j.ID] = j
		default:
			begun[j.ID] = j
		}
	}
	if err := r.read(ctx, p, begun); err != nil {
		return err
	}
	return r.read(ctx, p, fresh)
}

func (r reader[T]) read(ctx context.Context, p *pass, jobs map[store.SessionID]*job) error {
	if len(jobs) == 0 {
		return nil
	}
	q, from := store.Query{Sessions: slices.Collect(maps.Keys(jobs))}, map[store.SessionID]store.BlockIndex{}
	for id, j := range jobs {
		from[id] = j.Through[r.kind]
	}
	// Without After, the counter levels that a chunk repeats would come as if they were records.
	q.After = max(slices.Min(slices.Collect(maps.Values(from))), 1)
	var last store.BlockIndex
	for record, err := range r.records(ctx, q) {
		if err != nil {
			if err := p.skipDamage(err); err != nil {
				return err
			}
			continue
		}
		at := r.origin(&record)
		j := jobs[at.Session]
		if at.Index <= from[at.Session] || at.Index > j.info.Last {
			continue
		}
		if at.Index != last { // events can share an index, and a cursor cannot stop between them
			if err := p.commitIfFull(ctx); err != nil {
				return err
			}
		}
		r.add(j, &record)
		last, j.Through[r.kind], p.changed = at.Index, at.Index, true
		j.Counted++
	}
	return nil
}

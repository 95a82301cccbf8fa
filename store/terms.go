package store

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/tally"
)

// A Term is one of the things that [Store.CallTree] adds up: a profile, or a single
// timestamped sample.
type Term struct {
	Session SessionID
	// Restarts counts how often, within the window, the session's cumulative values of any
	// kind had fallen by this time.
	Restarts int

	Kind Kind
	// Type is the same for every term, except that Cumulative marks values that are the
	// growth since the session's last profile.
	Type ValueType

	Time time.Time
	// Duration is, for a snapshot, how long it holds within the window.
	Duration time.Duration
	// Timestamped says that the term is a single sample.
	Timestamped bool
	// Period is the value, in Type's unit, of one look by the profiler. It is 0 if unknown.
	Period int64

	Samples []Sample // each has one value, which is not 0
}

// Terms yields what CallTree would add up, for reports that keep time apart. It makes one
// pass, and does not sort. A Term and its Samples are valid until the next one. Their
// stacks and labels stay valid, and equal stacks of one chunk are the same pointer.
func (st *Store) Terms(ctx context.Context, q Query) iter.Seq2[*Term, error] {
	return stream(func(yield func(*Term) bool) error {
		m, err := st.plan(ctx, q, defaultTypeOnly)
		if err != nil {
			return err
		}
		t := termReader{merger: m, yield: yield}
		if t.restarts, err = m.restarts(ctx); err != nil {
			return err
		}
		for _, run := range byChunk(m.refs) {
			if err := m.replayProfiles(ctx, run, m.layout.needsValues, t.profile); err != nil || t.stopped {
				return cmp.Or(err, t.overflow)
			}
		}
		err = m.samples(ctx, t.sample)
		return cmp.Or(err, t.overflow, m.damage.err())
	})
}

type termReader struct {
	*merger
	restarts map[SessionID][]int64
	yield    func(*Term) bool

	term     Term
	values   []int64
	stopped  bool
	overflow error
}

func (t *termReader) profile(r *replay, p *decodedProfile) {
	s := r.chunk.series[p.series]
	from, rows := t.layout.sources[s][0], p.values
	t.begin(p.session, p.time, p.duration, from)
	switch from.mode {
	case Cumulative:
		rows = p.growth
	case Snapshot:
		t.term.Duration = time.Duration(t.holds[p.index].To - p.time)
	}
	t.term.Period = convert(p.period, s.periodType.Unit, t.term.Type.Unit)
	for n, key := range rows.Keys {
		if v := rows.Row(n)[from.column]; v != 0 && r.accepts(t.sessions[p.session], key.Labels) {
			t.add(r, key, v, from)
		}
	}
	t.end()
}

func (t *termReader) sample(r *eventReader, e *event, s *series) bool {
	from := t.layout.sources[s][0]
	t.begin(e.session, e.time, s.interval, from)
	t.term.Timestamped = true
	if v := e.values[from.column]; v != 0 {
		t.add(r.replay, e.key, v, from)
	}
	t.end()
	return !t.stopped
}

func (t *termReader) begin(session SessionID, at int64, duration time.Duration, from source) {
	t.values = t.values[:0]
	t.term = Term{Session: session, Kind: t.layout.kind, Type: t.layout.types[0], Time: timeOf(at), Duration: duration, Samples: t.term.Samples[:0]}
	t.term.Type.Mode = from.mode
	t.term.Restarts, _ = slices.BinarySearch(t.restarts[session], at+min(int64(duration), math.MaxInt64-at))
}

func (t *termReader) add(r *replay, key tally.Key, v int64, from source) {
	if from.factor != 1 {
		var product tally.Wide
		var err error
		product.AddProduct(v, from.factor)
		v, err = product.Over(1)
		t.overflow = cmp.Or(t.overflow, err)
	}
	t.values = append(t.values, v)
	t.term.Samples = append(t.term.Samples, Sample{
		Stack: r.names.stack(key.Stack), Labels: r.names.labelSet(key.Labels), Values: slices.Clip(t.values[len(t.values)-1:]),
	})
}

func (t *termReader) end() { t.stopped = t.stopped || t.overflow != nil || !t.yield(&t.term) }

// restarts returns, for each session, the times at which its process seems to have restarted:
// halfway between a profile whose cumulative values fell and the one before it.
func (sel *selection) restarts(ctx context.Context) (map[SessionID][]int64, error) {
	everyKind := *sel
	everyKind.query = Query{}
	refs, err := everyKind.profiles(ctx)
	type chain struct {
		session SessionID
		lineage lineage
	}
	last, times := map[chain]int64{}, map[SessionID][]int64{}
	for _, ref := range refs {
		if !ref.of.has(Cumulative) {
			continue
		}
		c, seen := chain{ref.session, ref.of.lineage()}, times[ref.session]
		before, follows := last[c]
		seenInAnotherKind := len(seen) > 0 && seen[len(seen)-1] >= before
		if countsInFull := ref.base == 0 && !ref.ownGrowth; countsInFull && follows && !seenInAnotherKind {
			times[ref.session] = append(seen, before+(ref.time-before)/2)
		}
		last[c] = ref.time
	}
	for _, seen := range times {
		slices.Sort(seen)
	}
	return times, err
}

package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/query/columns"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/units"
	"github.com/profstore/profstore/store/model"
)

type termReader struct {
	*merger
	restarts map[model.SessionID][]int64
	yield    func(*model.Term) bool

	term     model.Term
	values   []int64
	stopped  bool
	overflow error
}

func (t *termReader) profile(r *replay.Reader, p *replay.Profile) {
	s := r.Chunk.Series[p.Series]
	from, rows := t.layout.Sources[s][0], p.Values
	t.begin(p.Session, p.Time, p.Duration, from)
	switch from.Mode {
	case model.Cumulative:
		rows = p.Growth
	case model.Snapshot:
		t.term.Duration = time.Duration(t.intervals[p.Index].To - p.Time)
	}
	t.term.Period = units.Convert(p.Period, s.PeriodType.Unit, t.term.Type.Unit)
	for n, key := range rows.Keys {
		if v := from.Value(rows.Row(n)); v != 0 && t.sessions[p.Session].accepts(r, key.Labels) {
			t.add(r, key, v, &from, p.Period)
		}
	}
	t.end()
}

func (t *termReader) sample(r *eventReader, e *record.Event, s *record.Series) bool {
	from := t.layout.Sources[s][0]
	t.begin(e.Session, e.Time, s.Interval, from)
	t.term.Timestamped, t.term.Thread = true, r.Threads[e.Thread]
	if v := from.Value(e.Values); v != 0 {
		t.add(r.Reader, e.Key, v, &from, int64(s.Interval))
	}
	t.end()
	return !t.stopped
}

func (t *termReader) begin(session model.SessionID, at int64, duration time.Duration, from columns.Source) {
	t.values = t.values[:0]
	t.term = model.Term{Session: session, Kind: t.layout.Kind, Type: t.layout.Types[0], Time: clock.Time(at), Duration: duration, Samples: t.term.Samples[:0]}
	t.term.Type.Mode = from.Mode
	t.term.Restarts, _ = slices.BinarySearch(t.restarts[session], at+min(int64(duration), math.MaxInt64-at))
}

func (t *termReader) add(r *replay.Reader, key tally.Key, v int64, from *columns.Source, period int64) {
	if weight, weightErr := from.Weight(period); weight != 1 {
		var product tally.Wide
		var err error
		product.AddProduct(v, weight)
		v, err = product.Over(1)
		t.overflow = cmp.Or(t.overflow, weightErr, err)
	}
	t.values = append(t.values, v)
	t.term.Samples = append(t.term.Samples, model.Sample{
		Stack: r.Names.Stack(key.Stack), Labels: r.Names.LabelSet(key.Labels), Values: slices.Clip(t.values[len(t.values)-1:]),
	})
}

func (t *termReader) end() { t.stopped = t.stopped || t.overflow != nil || !t.yield(&t.term) }

// Terms answers [store.Store.Terms].
func Terms(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(*model.Term) bool) error {
	m, err := plan(ctx, cat, q, defaultTypeOnly)
	if err != nil {
		return err
	}
	t := termReader{merger: m, yield: yield}
	if t.restarts, err = m.restarts(ctx); err != nil {
		return err
	}
	if err := t.summaries(ctx); err != nil || t.stopped {
		return cmp.Or(err, t.overflow)
	}
	for _, run := range byChunk(m.refs) {
		if err := m.replayProfiles(ctx, run, m.layout.NeedsValues, t.profile); err != nil || t.stopped {
			return cmp.Or(err, t.overflow)
		}
	}
	err = m.samples(ctx, t.sample)
	return cmp.Or(err, t.overflow, m.damage.Err())
}

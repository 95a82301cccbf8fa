package query

import (
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// sampledSeries returns the series of the selected timestamped samples. The index tells which
// may be in the window. Only where that leaves a choice are the samples themselves read.
func (sel *selection) sampledSeries(ctx context.Context, besideProfiles bool) (found []*record.Series, err error) {
	var candidates []*record.Series
	for _, c := range sel.chunksWith(func(p *index.Session) bool { return p.Counts.Samples > 0 && p.Times.Overlaps(sel.window) }) {
		for _, s := range c.Series {
			if s.Timed && selectsSeries(&sel.query, s) && !slices.Contains(candidates, s) {
				candidates = append(candidates, s)
			}
		}
	}
	if len(candidates) == 0 || len(candidates) == 1 && !besideProfiles {
		return candidates, nil
	}
	unseen := func(c *catalog.Chunk, p *index.Session) bool {
		return slices.ContainsFunc(p.Series, func(id index.SeriesID) bool { return c.Series[id].Timed && !slices.Contains(found, c.Series[id]) })
	}
	err = sel.events(ctx, eventFilter{kinds: record.KindSet(record.KindSample), part: unseen}, func(r *eventReader, e *record.Event) bool {
		if s := r.Chunk.Series[e.Series]; !slices.Contains(found, s) {
			found = append(found, s)
		}
		return len(found) < len(candidates)
	})
	return found, err
}

// addSamples adds the selected timestamped samples to total, which may be nil.
func (m *merger) addSamples(ctx context.Context, total *subtotal) (*subtotal, error) {
	var current *subtotal
	var interval time.Duration
	times := index.NoTime()
	err := m.samples(ctx, func(r *eventReader, e *record.Event, s *record.Series) bool {
		sources := m.layout.Sources[s]
		if current == nil || current.table != r.Table {
			total, current = total.absorb(current), &subtotal{table: r.Table, sums: tally.NewSums(len(sources))}
		}
		row := current.sums.For(e.Key)
		for i, from := range sources {
			weight, _ := from.Weight(int64(s.Interval)) // an interval is in nanoseconds, and so fits
			row[i].AddProduct(from.Value(e.Values), weight)
		}
		times, interval = times.Union(record.Lasting(e.Time, s.Interval)), max(interval, s.Interval)
		return true
	})
	if current != nil {
		current.head = model.Profile{Time: clock.Time(times.Min), Duration: time.Duration(times.Max - times.Min)}
		if interval > 0 {
			current.head.Period, current.head.PeriodType = int64(interval), model.ValueType{Name: string(m.layout.Kind), Unit: "nanoseconds"}
		}
	}
	return total.absorb(current), err
}

// samples visits the timestamped samples that belong in the sum, until visit returns false.
func (m *merger) samples(ctx context.Context, visit func(*eventReader, *record.Event, *record.Series) bool) error {
	merged := func(c *catalog.Chunk, p *index.Session) bool {
		return slices.ContainsFunc(p.Series, func(id index.SeriesID) bool { return c.Series[id].Timed && m.layout.Sources[c.Series[id]] != nil })
	}
	return m.events(ctx, eventFilter{kinds: record.KindSet(record.KindSample), part: merged}, func(r *eventReader, e *record.Event) bool {
		s := r.Chunk.Series[e.Series]
		return m.layout.Sources[s] == nil || visit(r, e, s)
	})
}

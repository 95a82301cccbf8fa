package store

import (
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/tally"
)

// sampledSeries returns the series of the selected timestamped samples. The index tells which
// may be in the window. Only where that leaves a choice are the samples themselves read.
func (sel *selection) sampledSeries(ctx context.Context, besideProfiles bool) (found []*series, err error) {
	var candidates []*series
	for _, c := range sel.chunksWith(func(p *index.Session) bool { return p.Counts.Samples > 0 && p.Times.Overlaps(sel.window) }) {
		for _, s := range c.series {
			if s.timed && sel.query.selects(s) && !slices.Contains(candidates, s) {
				candidates = append(candidates, s)
			}
		}
	}
	if len(candidates) == 0 || len(candidates) == 1 && !besideProfiles {
		return candidates, nil
	}
	unseen := func(c *chunkEntry, p *index.Session) bool {
		return slices.ContainsFunc(p.Series, func(id index.SeriesID) bool { return c.series[id].timed && !slices.Contains(found, c.series[id]) })
	}
	err = sel.events(ctx, eventFilter{kinds: kindSet(kindSample), part: unseen}, func(r *eventReader, e *event) bool {
		if s := r.chunk.series[e.series]; !slices.Contains(found, s) {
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
	err := m.samples(ctx, func(r *eventReader, e *event, s *series) bool {
		sources := m.layout.sources[s]
		if current == nil || current.table != r.table {
			total, current = total.absorb(current), &subtotal{table: r.table, sums: tally.NewSums(len(sources))}
		}
		row := current.sums.For(e.key)
		for i, from := range sources {
			row[i].AddProduct(e.values[from.column], from.factor)
		}
		times, interval = times.Union(lasting(e.time, s.interval)), max(interval, s.interval)
		return true
	})
	if current != nil {
		current.head = Profile{Time: timeOf(times.Min), Duration: time.Duration(times.Max - times.Min)}
		if interval > 0 {
			current.head.Period, current.head.PeriodType = int64(interval), ValueType{Name: string(m.layout.kind), Unit: "nanoseconds"}
		}
	}
	return total.absorb(current), err
}

// samples visits the timestamped samples that belong in the sum, until visit returns false.
func (m *merger) samples(ctx context.Context, visit func(*eventReader, *event, *series) bool) error {
	merged := func(c *chunkEntry, p *index.Session) bool {
		return slices.ContainsFunc(p.Series, func(id index.SeriesID) bool { return c.series[id].timed && m.layout.sources[c.series[id]] != nil })
	}
	return m.events(ctx, eventFilter{kinds: kindSet(kindSample), part: merged}, func(r *eventReader, e *event) bool {
		s := r.chunk.series[e.series]
		return m.layout.sources[s] == nil || visit(r, e, s)
	})
}

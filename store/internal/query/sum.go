package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/query/columns"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// A scope says how much of the selected profiles a sum needs.
type scope bool

const (
	wholeProfile    scope = true
	defaultTypeOnly scope = false
)

// A grandTotal is the sum of all that a query selects.
type grandTotal struct {
	*merger
	*subtotal
	covered uint64 // the nanoseconds that snapshots are averaged over

	functions *functionSums // nil unless summaries are part of it
}

func (g *grandTotal) divisor(column int) uint64 {
	if g.layout.Types[column].Mode == model.Snapshot {
		return g.covered
	}
	return 1
}

// value returns the final value of a row in a column.
func (g *grandTotal) value(row, column int) (int64, error) {
	v, err := g.sums.Row(row)[column].Over(g.divisor(column))
	if err != nil {
		return 0, fmt.Errorf("%v: %w", g.layout.Types[column], err)
	}
	return v, nil
}

// plan decides what a query adds up, having read only the heads of its profiles.
func plan(ctx context.Context, cat *catalog.Catalog, q model.Query, need scope) (*merger, error) {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return nil, err
	}
	sel.useSummaries(model.OfProfiles)
	refs, err := sel.profiles(ctx)
	if err != nil {
		return nil, err
	}
	summed := sel.usedSpans()
	all, err := sel.sampledSeries(ctx, len(refs)+len(summed) > 0)
	if err != nil {
		return nil, err
	}
	for _, j := range summed {
		for _, sum := range j.sums {
			if !slices.Contains(all, sum.Series) {
				all = append(all, sum.Series)
			}
		}
	}
	for _, ref := range refs {
		if !slices.Contains(all, ref.of) {
			all = append(all, ref.of)
		}
	}
	if len(all) == 0 {
		return nil, sel.noData()
	}
	layout, err := columns.Choose(&q, all)
	if err != nil {
		return nil, err
	}
	if need == defaultTypeOnly {
		layout.KeepDefault()
	}
	refs = slices.DeleteFunc(refs, func(ref profileRef) bool { return layout.Sources[ref.of] == nil })
	m := &merger{selection: sel, layout: layout, refs: refs}
	m.timeSnapshots()
	return m, nil
}

func addUp(ctx context.Context, cat *catalog.Catalog, q model.Query, need scope) (*grandTotal, error) {
	m, err := plan(ctx, cat, q, need)
	if err != nil {
		return nil, err
	}
	var total *subtotal
	for _, run := range byChunk(m.refs) {
		next, err := m.sumChunk(ctx, run)
		if err != nil {
			return nil, err
		}
		total = total.absorb(next)
	}
	if total, err = m.addSamples(ctx, total); err != nil {
		return nil, err
	}
	total, functions, err := m.addSummaries(ctx, total, need == defaultTypeOnly)
	if err != nil {
		return nil, err
	}
	if total == nil {
		return nil, m.noData()
	}
	return &grandTotal{merger: m, subtotal: total, functions: functions, covered: max(tally.Covered(total.intervals), 1)}, nil
}

func (sel *selection) noData() error {
	if damage := sel.damage.Err(); damage != nil {
		return fmt.Errorf("%w, but %w", model.ErrNoData, damage)
	}
	return model.ErrNoData
}

type merger struct {
	*selection
	layout    *columns.Layout
	refs      []profileRef
	intervals map[model.BlockIndex]tally.Interval // how long each snapshot stays current
	levels    map[*summary.Sum][]tally.Interval   // likewise
}

// A subtotal is the sum of some profiles, in the IDs of one symbol table.
type subtotal struct {
	table     *symbols.Table
	sums      *tally.Sums
	head      model.Profile // all but the samples and mappings
	mappings  []record.LoadedMapping
	intervals []tally.Interval
}

// sumChunk returns the sum of profiles of one chunk, or nil if none can be read.
func (m *merger) sumChunk(ctx context.Context, refs []profileRef) (t *subtotal, err error) {
	var overflow error
	err = m.replayProfiles(ctx, refs, m.layout.NeedsValues, func(r *replay.Reader, p *replay.Profile) {
		if t == nil {
			t = &subtotal{table: r.Table, sums: tally.NewSums(len(m.layout.Types))}
		}
		s := r.Chunk.Series[p.Series]
		t.describe(headOf(p, s, r.Table), p.Mappings)
		if h, ok := m.intervals[p.Index]; ok {
			t.intervals = append(t.intervals, h)
		}
		overflow = cmp.Or(overflow, m.addValues(t.sums, r, p, m.layout.Sources[s]))
	})
	return t, cmp.Or(err, overflow)
}

func (m *merger) addValues(sums *tally.Sums, r *replay.Reader, p *replay.Profile, sources []columns.Source) error {
	session := m.sessions[p.Session]
	for _, cumulative := range []bool{true, false} {
		rows, weights := p.Values, make([]uint64, len(sources))
		if cumulative {
			rows = p.Growth
		}
		for i, from := range sources {
			if (from.Mode == model.Cumulative) == cumulative {
				var err error
				if weights[i], err = from.Weight(p.Period); err != nil {
					return err
				}
			}
			if from.Mode == model.Snapshot {
				var high uint64
				if high, weights[i] = bits.Mul64(weights[i], m.intervals[p.Index].Weight); high != 0 {
					return model.ErrOverflow
				}
			}
		}
		if slices.Max(weights) == 0 {
			continue
		}
		for n, key := range rows.Keys {
			// Whole values repeat a chain's rows, of which most have nothing to add.
			values, counts := rows.Row(n), p.Base == 0
			for i, from := range sources {
				counts = counts || weights[i] != 0 && from.Value(values) != 0
			}
			if counts && session.accepts(r, key.Labels) {
				row := sums.For(key)
				for i, from := range sources {
					row[i].AddProduct(from.Value(values), weights[i])
				}
			}
		}
	}
	return nil
}

func headOf(p *replay.Profile, s *record.Series, table *symbols.Table) model.Profile {
	head := model.Profile{
		Time: clock.Time(p.Time), Duration: p.Duration, Period: p.Period, PeriodType: s.PeriodType,
		DocURL: s.DocURL, DropFrames: s.DropFrames, KeepFrames: s.KeepFrames,
	}
	for _, id := range p.Comments {
		head.Comments = append(head.Comments, table.Strings.At(id))
	}
	return head
}

// describe combines heads as pprof does: the earliest time, the total duration, the
// longest period, and every comment once.
func (t *subtotal) describe(next model.Profile, mappings []record.LoadedMapping) {
	for _, m := range mappings {
		if !slices.ContainsFunc(t.mappings, func(known record.LoadedMapping) bool { return known.ID == m.ID }) {
			t.mappings = append(t.mappings, m)
		}
	}
	h := &t.head
	if next.Time.IsZero() { // timestamped samples are described once, at their end
		return
	}
	if h.Time.IsZero() {
		*h = next
		return
	}
	if next.Time.Before(h.Time) {
		h.Time = next.Time
	}
	h.Duration += min(next.Duration, math.MaxInt64-h.Duration)
	if next.PeriodType == h.PeriodType {
		h.Period = max(h.Period, next.Period)
	}
	for _, comment := range next.Comments {
		if !slices.Contains(h.Comments, comment) {
			h.Comments = append(h.Comments, comment)
		}
	}
}

// absorb adds next to t and returns the result. Either may be nil.
func (t *subtotal) absorb(next *subtotal) *subtotal {
	if t == nil || next == nil {
		return cmp.Or(t, next)
	}
	ids := symbols.Copier(next.table, t.table)
	for i, m := range next.mappings {
		next.mappings[i].ID = ids.Mapping(m.ID)
	}
	t.describe(next.head, next.mappings)
	t.sums.Absorb(next.sums, func(key tally.Key) tally.Key { return key.Translate(ids) })
	t.intervals = append(t.intervals, next.intervals...)
	return t
}

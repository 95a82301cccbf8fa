package summary

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/pathsum"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/units"
	"github.com/profstore/profstore/store/model"
)

// maxLabelValues is the most values that a sample label may have in a span, and still get sums.
const maxLabelValues = 64

// A Profile is what a Builder needs of one profile.
type Profile struct {
	Series   *record.Series
	Time     int64
	Duration time.Duration
	Period   int64

	Values, Growth tally.Rows // as a replay gives them

	// For snapshots.
	Current tally.Interval
	Open    bool
}

type sumKey struct {
	series *record.Series
	period int64
	open   bool
}

type sumBuilder struct {
	Sum
	number    int
	positions map[uint64]int
	keys      []tally.Key
	values    []tally.Wide // a row for each key
}

func (b *Builder) sumFor(key sumKey, at int64, d time.Duration) *sumBuilder {
	span := b.count(at, record.Lasting(at, d))
	s := span.sums[key]
	if s == nil {
		plain := *key.series
		plain.LabelKeys, b.part.LabelKeys = nil, append(b.part.LabelKeys, key.series.LabelKeys...)
		s = &sumBuilder{number: len(span.sums), positions: map[uint64]int{}, Sum: Sum{
			Series: &plain, Period: key.period, Open: key.open, Times: index.NoTime(), Columns: make([]Column, len(plain.Types)),
		}}
		span.sums[key] = s
	}
	s.Count, s.Times, s.Duration = s.Count+1, s.Times.Union(record.Lasting(at, 0)), s.Duration+min(d, math.MaxInt64-s.Duration)
	return s
}

func (s *sumBuilder) row(key tally.Key) []tally.Wide {
	packed, width := uint64(key.Stack)<<32|uint64(key.Labels), len(s.Columns)
	position, known := s.positions[packed]
	if !known {
		position = len(s.keys)
		s.positions[packed], s.keys, s.values = position, append(s.keys, key), pathsum.Grown(s.values, (position+1)*width)
	}
	return s.values[position*width:][:width]
}

// AddSample takes the next timestamped sample.
func (b *Builder) AddSample(series *record.Series, at int64, key tally.Key, values []int64) {
	b.part.Counts.Samples++
	s := b.sumFor(sumKey{series: series}, at, series.Interval)
	row := s.row(key)
	for i, v := range values {
		row[i].AddProduct(v, 1)
		s.Columns[i].Variance += float64(v) * min(float64(v), oneLook(series, i, 0, float64(v)))
	}
}

// AddProfile takes the next profile.
func (b *Builder) AddProfile(p *Profile) {
	b.part.Counts.Profiles++
	s := b.sumFor(sumKey{p.Series, p.Period, p.Open}, p.Time, p.Duration)
	isLast := p.Series.Has(model.Snapshot) && p.Time == s.Times.Max
	if p.Series.Has(model.Snapshot) {
		s.Intervals = append(s.Intervals, p.Current)
	}
	if isLast {
		s.Last = p.Current
	}
	s.addRows(p, p.Growth, func(m model.Mode) bool { return m == model.Cumulative }, false)
	s.addRows(p, p.Values, func(m model.Mode) bool { return m != model.Cumulative }, isLast)
}

// addRows adds the columns whose mode is wanted.
func (s *sumBuilder) addRows(p *Profile, rows tally.Rows, wanted func(model.Mode) bool, isLast bool) {
	var columns []int
	weights := make([]uint64, len(s.Columns))
	for i, t := range p.Series.Types {
		if !wanted(t.Mode) {
			continue
		}
		if columns, weights[i] = append(columns, i), 1; t.Mode == model.Snapshot {
			weights[i] = p.Current.Weight
		}
		if total := s.addVariance(p, rows, i); isLast {
			s.Columns[i].Last = total
		}
	}
	if len(columns) == 0 {
		return
	}
	for n, key := range rows.Keys {
		values, row := rows.Row(n), s.row(key)
		for _, i := range columns {
			row[i].AddProduct(values[i], weights[i])
		}
	}
}

// addVariance adds what sampling gives to one column of a profile, and returns its total.
func (s *sumBuilder) addVariance(p *Profile, rows tally.Rows, column int) (total int64) {
	rarest := math.Inf(1)
	for n := range rows.Keys {
		if v := rows.Row(n)[column]; v != 0 {
			total, rarest = total+v, min(rarest, math.Abs(float64(v)))
		}
	}
	look, c := oneLook(p.Series, column, p.Period, rarest), &s.Columns[column]
	for n := range rows.Keys {
		if v := float64(rows.Row(n)[column]); v > 0 {
			c.Variance += v * min(v, look)
		}
	}
	return total
}

// oneLook returns the value that the profiler adds to a stack each time that it samples it. Where
// that is unknown it is infinite, so that each stack counts as one sample.
func oneLook(s *record.Series, column int, period int64, rarest float64) float64 {
	switch t := s.Types[column]; {
	case units.Convert(period, s.PeriodType.Unit, t.Unit) > 0:
		return float64(units.Convert(period, s.PeriodType.Unit, t.Unit))
	case t.Name == "samples":
		return 1
	case s.Kind == model.CPU || s.Kind == model.Wall:
		return rarest
	}
	return math.Inf(1)
}

func (s *sumBuilder) finish(stacks *pathsum.Stacks) *Sum {
	s.Intervals = joinIntervals(s.Intervals)
	byLabel := s.rowsByLabel(stacks.Resolver)
	everyRow := make([]int, len(s.keys))
	for n := range everyRow {
		everyRow[n] = n
	}
	for i, before := range s.Columns {
		c, isMultiple := s.Columns[max(i-1, 0)].times(s.factorOf(i))
		if !isMultiple {
			v := s.valuesOf(stacks, everyRow, i)
			for label, rows := range byLabel {
				*v.OfLabel(label) = *s.valuesOf(stacks, rows, i)
				v.ByLabel[label].Paths = nil
			}
			c = newColumn(v, s.coveredBy(i), Finest.Paths)
		}
		c.Variance, c.Last = before.Variance, before.Last
		s.Columns[i] = c
	}
	return new(s.Sum)
}

func (s *sumBuilder) valuesOf(stacks *pathsum.Stacks, rows []int, column int) *pathsum.Values {
	return stacks.Values(func(yield func(symbols.StackID, tally.Wide) bool) {
		for _, n := range rows {
			if !yield(s.keys[n].Stack, s.values[n*len(s.Columns)+column]) {
				return
			}
		}
	})
}

// coveredBy returns the time that a column's values were multiplied by, or 0.
func (s *Sum) coveredBy(column int) uint64 {
	if s.Series.Types[column].Mode != model.Snapshot {
		return 0
	}
	return max(s.Covered(), 1)
}

// rowsByLabel returns the rows of each label that gets sums, and sets Keys and Unsummed. A number
// gets none, and neither does a key that one sample has twice.
func (s *sumBuilder) rowsByLabel(names *record.Resolver) map[pathsum.Label][]int {
	rows, values := map[pathsum.Label][]int{}, map[string]int{}
	for n, key := range s.keys {
		labels := names.LabelSet(key.Labels)
		for i, l := range labels { // they are in order of key
			label := pathsum.Label{Key: l.Key, Value: l.Value}
			switch {
			case l.Numeric || i > 0 && labels[i-1].Key == l.Key:
				values[l.Key] = maxLabelValues + 1
			case l.Value == "" || values[l.Key] > maxLabelValues:
			default:
				if rows[label] = append(rows[label], n); len(rows[label]) == 1 {
					values[l.Key]++
				}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] > maxLabelValues {
			s.Unsummed = append(s.Unsummed, key)
		} else {
			s.Keys = append(s.Keys, key)
		}
	}
	maps.DeleteFunc(rows, func(l pathsum.Label, _ []int) bool { return values[l.Key] > maxLabelValues })
	return rows
}

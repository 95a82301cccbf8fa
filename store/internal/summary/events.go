package summary

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/model"
)

// maxMarkerNames is how many types and names a span counts apart.
const maxMarkerNames = 500

// Durations are counted in buckets, each this much wider than the last, whose middles are then
// within 1% of all that is in them. The number is part of the format.
const bucketGrowth = 1.02

type bucket int32

func bucketOf(d time.Duration) bucket {
	if d <= 0 {
		return 0
	}
	return 1 + bucket(math.Ceil(math.Log(float64(d))/math.Log(bucketGrowth)))
}

func (b bucket) middle() time.Duration {
	if b == 0 {
		return 0
	}
	return time.Duration(min(math.Round(2*math.Pow(bucketGrowth, float64(b-1))/(bucketGrowth+1)), math.MaxInt64-1024))
}

type markerKey struct{ typ, name string }

func (k markerKey) compare(other markerKey) int {
	return cmp.Or(cmp.Compare(k.typ, other.typ), cmp.Compare(k.name, other.name))
}

type markerSum struct {
	times                index.Range
	count, failed, timed uint64
	least, most, total   time.Duration
	buckets              map[bucket]uint64
}

// addDurations takes so many more, apart from their buckets.
func (s *markerSum) addDurations(n uint64, least, most, total time.Duration) {
	if n == 0 {
		return
	}
	if s.timed == 0 {
		s.least, s.most = least, most
	}
	s.timed, s.least, s.most = s.timed+n, min(s.least, least), max(s.most, most)
	if s.total += total; total > 0 && s.total < s.total-total { // it stops at 292 years
		s.total = math.MaxInt64
	}
}

// markerSums sum up the markers of a span.
type markerSums struct {
	byName map[markerKey]*markerSum
	many   bool
}

func (m *markerSums) of(key markerKey) *markerSum {
	if m.byName == nil {
		m.byName = map[markerKey]*markerSum{}
	}
	s := m.byName[key]
	switch {
	case s != nil:
	case len(m.byName) >= maxMarkerNames && key.name != model.OtherMarkers:
		m.many = true
		return m.of(markerKey{key.typ, model.OtherMarkers})
	default:
		s = &markerSum{times: index.NoTime(), buckets: map[bucket]uint64{}}
		m.byName[key] = s
	}
	return s
}

func (m *markerSums) encode() []byte {
	var e wire.Encoder
	for _, key := range slices.SortedFunc(maps.Keys(m.byName), markerKey.compare) {
		s := m.byName[key]
		e.Text(key.typ)
		e.Text(key.name)
		encodeRange(&e, s.times)
		e.Uvarints(s.count, s.failed, s.timed, wire.Zigzag(int64(s.least)), wire.Zigzag(int64(s.most)), wire.Zigzag(int64(s.total)))
		e.Count(len(s.buckets))
		var before bucket
		for _, b := range slices.Sorted(maps.Keys(s.buckets)) {
			e.Uvarints(uint64(b-before), s.buckets[b])
			before = b
		}
	}
	return e
}

func (w *Workspace) addMarkers(m *markerSums, from *Span) {
	d := w.open(&from.markers)
	for d.Len() > 0 {
		s := m.of(markerKey{d.Text(), d.Text()})
		s.times = s.times.Union(decodeRange(&d))
		s.count, s.failed = s.count+d.Uvarint(), s.failed+d.Uvarint()
		s.addDurations(d.Uvarint(), time.Duration(d.Varint()), time.Duration(d.Varint()), time.Duration(d.Varint()))
		var b bucket
		for range d.Count() {
			b += bucket(d.Uvarint32())
			s.buckets[b] += d.Uvarint()
		}
	}
	m.many = m.many || from.ManyMarkers
	w.check(&from.markers, &d)
}

// MarkerStats returns the sums of a span's markers.
func (w *Workspace) MarkerStats(p *Part, span *Span) (all []model.MarkerStats) {
	var m markerSums
	w.addMarkers(&m, span)
	for _, key := range slices.SortedFunc(maps.Keys(m.byName), markerKey.compare) {
		s := m.byName[key]
		stats := model.MarkerStats{
			Session: p.Session, Type: key.typ, Name: key.name, Start: clock.Time(s.times.Min), End: clock.Time(s.times.Max),
			Count: s.count, Failed: s.failed, Timed: s.timed, Min: s.least, Max: s.most, Total: s.total,
		}
		for _, b := range slices.Sorted(maps.Keys(s.buckets)) {
			stats.Durations = append(stats.Durations, model.DurationCount{Duration: min(max(b.middle(), s.least), s.most), Count: s.buckets[b]})
		}
		all = append(all, stats)
	}
	return all
}

// A counterSum sums up values in the order of writing.
type counterSum struct {
	times                          index.Range // of first and last
	count                          uint64
	first, last, least, most, mean float64
}

type counterSums map[model.Counter]*counterSum

func (all counterSums) add(c *model.Counter, next counterSum) {
	s := all[*c]
	if s == nil {
		all[*c] = new(next)
		return
	}
	if next.times.Min < s.times.Min {
		s.first = next.first
	}
	if next.times.Max >= s.times.Max {
		s.last = next.last
	}
	s.times, s.count, s.least, s.most = s.times.Union(next.times), s.count+next.count, min(s.least, next.least), max(s.most, next.most)
	share := float64(next.count) / float64(s.count)
	s.mean = s.mean*(1-share) + next.mean*share
}

func (all counterSums) sorted() []model.Counter {
	return slices.SortedFunc(maps.Keys(all), func(a, b model.Counter) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.PID, b.PID), cmp.Compare(a.Category, b.Category), cmp.Compare(a.Unit, b.Unit))
	})
}

func (all counterSums) encode() []byte {
	var e wire.Encoder
	for _, c := range all.sorted() {
		s := all[c]
		for _, text := range []string{c.Name, c.Category, c.Description, c.Unit} {
			e.Text(text)
		}
		e.Varint(c.PID)
		encodeRange(&e, s.times)
		e.Uvarint(s.count)
		for _, v := range []float64{s.first, s.last, s.least, s.most, s.mean} {
			e.Float64(v)
		}
	}
	return e
}

func (w *Workspace) addCounters(all counterSums, from *Span) {
	d := w.open(&from.counters)
	for d.Len() > 0 {
		c := model.Counter{Name: d.Text(), Category: d.Text(), Description: d.Text(), Unit: d.Text(), PID: d.Varint()}
		all.add(&c, counterSum{decodeRange(&d), d.Uvarint(), d.Float64(), d.Float64(), d.Float64(), d.Float64(), d.Float64()})
	}
	w.check(&from.counters, &d)
}

// CounterStats returns the sums of a span's counters.
func (w *Workspace) CounterStats(p *Part, span *Span) (stats []model.CounterStats) {
	all := counterSums{}
	w.addCounters(all, span)
	for _, c := range all.sorted() {
		s := all[c]
		stats = append(stats, model.CounterStats{
			Session: p.Session, Counter: c, Start: clock.Time(s.times.Min), End: clock.Time(s.times.Max),
			Count: s.count, First: s.first, Last: s.last, Min: s.least, Max: s.most, Mean: s.mean,
		})
	}
	return stats
}

package summary

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/pathsum"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A Builder makes a Part from the records of one session in one chunk.
type Builder struct {
	part  *Part
	chunk chunkmgr.Number
	width int64

	spans   map[int64]*spanBuilder
	latest  *spanBuilder
	open    map[track][]model.Marker
	slowest slowest
}

// A track is a set of intervals that nest: an end belongs to the track's latest start.
type track struct {
	thread model.Thread
	name   string
}

type spanBuilder struct {
	Span
	sums     map[sumKey]*sumBuilder
	markers  markerSums
	counters counterSums
}

// NewBuilder returns a Builder that fills p with spans of a width. open has the intervals that
// began before p, and had not ended.
func NewBuilder(p *Part, chunk chunkmgr.Number, width time.Duration, open []model.Marker) *Builder {
	b := &Builder{part: p, chunk: chunk, width: int64(width), spans: map[int64]*spanBuilder{}, open: map[track][]model.Marker{}, slowest: slowest{}}
	p.Times, p.Deleted = index.NoTime(), index.NoTime()
	for i := range open {
		key := trackOf(&open[i])
		b.open[key] = append(b.open[key], open[i])
	}
	return b
}

// count notes a record that belongs at one time and touches some, and returns its span.
func (b *Builder) count(at int64, touches index.Range) *spanBuilder {
	s := b.latest
	if s == nil || !s.Holds(at) {
		start := at - at%b.width
		if s = b.spans[start]; s == nil {
			s = &spanBuilder{sums: map[sumKey]*sumBuilder{}, counters: counterSums{}, Span: Span{
				Start: start, Width: b.width, Written: b.part.Written, MarkerTimes: index.NoTime(), CounterTimes: index.NoTime(),
				Sources: []Source{{Chunk: b.chunk, Times: index.NoTime()}},
			}}
			b.spans[start] = s
		}
		b.latest = s
	}
	from := &s.Sources[0]
	from.Times, from.Records, b.part.Times = from.Times.Union(touches), from.Records+1, b.part.Times.Union(touches)
	return s
}

func trackOf(m *model.Marker) track {
	if m.Thread == nil {
		return track{name: m.Name}
	}
	return track{*m.Thread, m.Name}
}

// AddMarker takes the next marker. An interval counts once, when it ends.
func (b *Builder) AddMarker(m model.Marker) {
	b.part.Counts.Markers++
	if name := m.Type.Name(); m.Type != nil && !slices.Contains(b.part.MarkerTypes, name) {
		b.part.MarkerTypes = append(b.part.MarkerTypes, name)
	}
	var start model.Marker
	switch m.Stack = nil; m.Phase {
	case markers.Start:
		b.count(m.Start.UnixNano(), record.Lasting(m.Start.UnixNano(), 0))
		b.open[trackOf(&m)] = append(b.open[trackOf(&m)], m)
		return
	case markers.End:
		start = b.takeStart(&m)
	case markers.Instant, markers.Interval:
	}
	first, last := cmp.Or(m.Start, m.End).UnixNano(), cmp.Or(m.End, m.Start).UnixNano()
	touches := index.Range{Min: min(first, last), Max: max(first, last)}
	span, key := b.count(touches.Max, touches), markerKey{m.Type.Name(), m.Name}
	span.MarkerTimes = span.MarkerTimes.Union(touches)
	s := span.markers.of(key)
	s.times, s.count = s.times.Union(record.Lasting(touches.Max, 0)), s.count+1
	if conventions.Failed(m.Attrs) || conventions.Failed(start.Attrs) {
		s.failed++
	}
	if m.Start.IsZero() || m.End.IsZero() {
		return
	}
	length := lengthOf(&m)
	s.addDurations(1, length, length, length)
	s.buckets[bucketOf(length)]++
	if b.slowest.wants(key, length) {
		isRepeated := func(a markers.Attr) bool {
			return slices.ContainsFunc(m.Attrs, func(later markers.Attr) bool { return later.Key == a.Key })
		}
		m.Phase, m.Attrs = markers.Interval, append(slices.DeleteFunc(slices.Clone(start.Attrs), isRepeated), m.Attrs...)
		b.slowest.add(m)
	}
}

// takeStart returns the other half of an end, if it has been seen, and gives the end its Start.
func (b *Builder) takeStart(end *model.Marker) model.Marker {
	key := trackOf(end)
	for i, start := range slices.Backward(b.open[key]) {
		if end.Start.IsZero() || end.Start.Equal(start.Start) {
			if b.open[key] = slices.Delete(b.open[key], i, i+1); len(b.open[key]) == 0 {
				delete(b.open, key)
			}
			end.Start = start.Start
			return start
		}
	}
	return model.Marker{}
}

// AddCounter takes the next value of a counter.
func (b *Builder) AddCounter(c *model.Counter, at int64, v float64) {
	b.part.Counts.Counters++
	times := record.Lasting(at, 0)
	span := b.count(at, times)
	span.CounterTimes = span.CounterTimes.Union(times)
	span.counters.add(c, counterSum{times, 1, v, v, v, v, v})
}

// Finish completes the part, whose records took so many bytes. stacks is of the chunk's symbols,
// and may be nil if there were no profiles or samples.
func (b *Builder) Finish(stacks *pathsum.Stacks, detailBytes int64) {
	p := b.part
	perRecord := float64(detailBytes) / math.Max(float64(p.Counts.Total()), 1)
	for _, start := range slices.Sorted(maps.Keys(b.spans)) {
		s := b.spans[start]
		span := s.Span
		span.DetailBytes = int64(perRecord * float64(span.Sources[0].Records))
		span.markers.data, span.ManyMarkers, span.counters.data = s.markers.encode(), s.markers.many, s.counters.encode()
		for _, sum := range slices.SortedFunc(maps.Values(s.sums), func(a, b *sumBuilder) int { return cmp.Compare(a.number, b.number) }) {
			span.Sums = append(span.Sums, sum.finish(stacks))
		}
		p.Spans = append(p.Spans, &span)
	}
	open := slices.Concat(slices.Collect(maps.Values(b.open))...)
	slices.SortFunc(open, func(a, b model.Marker) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Index, b.Index)) })
	p.markers.data = KeptMarkers{Open: open, Slowest: b.slowest.list(maxSlowest)}.encode()
	p.Pauses, p.MarkerTypes, p.LabelKeys = joinPauses(p.Pauses), union(p.MarkerTypes), union(p.LabelKeys)
}

// union returns the distinct strings of some lists, in order.
func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

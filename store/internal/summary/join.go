package summary

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/pathsum"
	"github.com/profstore/profstore/store/model"
)

// Bounds on the lists in a part.
const (
	maxIntervals = 64
	maxPauses    = 256
	maxRestarts  = 1024
)

// absorb adds the records of next, which follow p's or are of another session. It leaves the
// spans to be put in order.
func (w *Workspace) absorb(p, next *Part) {
	own, other := w.KeptMarkers(p), w.KeptMarkers(next)
	all := slowest{}
	for _, m := range slices.Concat(own.Slowest, other.Slowest) {
		all.add(m)
	}
	p.markers = blob{data: KeptMarkers{Open: other.Open, Slowest: all.list(maxSlowest)}.encode()}
	p.Outcome, p.lastWords = next.Outcome, next.lastWords
	p.Counts.Add(next.Counts)
	p.Through, p.Status, p.Damaged = max(p.Through, next.Through), next.Status, p.Damaged || next.Damaged
	p.Lifetime, p.Times, p.Deleted = p.Lifetime.Union(next.Lifetime), p.Times.Union(next.Times), p.Deleted.Union(next.Deleted)
	p.Written, p.Spans = max(p.Written, next.Written), append(p.Spans, next.Spans...)
	p.LabelKeys, p.MarkerTypes = union(p.LabelKeys, next.LabelKeys), union(p.MarkerTypes, next.MarkerTypes)
	p.Pauses, p.Restarts = joinPauses(slices.Concat(p.Pauses, next.Pauses)), slices.Concat(p.Restarts, next.Restarts)
	p.Restarts = p.Restarts[:min(len(p.Restarts), maxRestarts)]
}

// joinPauses makes one pause of its beginning, its repeats and its end, and keeps the longest.
func joinPauses(all []Pause) []Pause {
	slices.SortFunc(all, func(a, b Pause) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Reason, b.Reason), cmp.Compare(b.End, a.End))
	})
	all = slices.CompactFunc(all, func(a, b Pause) bool { return a.Start == b.Start && a.Reason == b.Reason })
	if len(all) > maxPauses {
		length := func(p Pause) int64 { return cmp.Or(p.End, math.MaxInt64) - p.Start }
		slices.SortStableFunc(all, func(a, b Pause) int { return cmp.Compare(length(b), length(a)) })
		return joinPauses(all[:maxPauses])
	}
	return all
}

// joinIntervals returns the time that any of the intervals covers. Past the limit on their
// number, the latest move earlier, and their length stays.
func joinIntervals(all []tally.Interval) (joined []tally.Interval) {
	slices.SortFunc(all, func(a, b tally.Interval) int { return cmp.Compare(a.From, b.From) })
	for _, next := range all {
		if last := len(joined) - 1; last >= 0 && next.From <= joined[last].To {
			joined[last].To = max(joined[last].To, next.To)
		} else {
			joined = append(joined, tally.Interval{From: next.From, To: next.To})
		}
	}
	for _, next := range joined[min(len(joined), maxIntervals):] {
		joined[maxIntervals-1].To += next.To - next.From
	}
	return joined[:min(len(joined), maxIntervals)]
}

// joinSpans returns one span with the records of several, of which the first holds the others.
func (w *Workspace) joinSpans(spans []*Span, g Grain, oneSession bool) *Span {
	joined := &Span{Start: spans[0].Start, Width: spans[0].Width, MarkerTimes: index.NoTime(), CounterTimes: index.NoTime()}
	markers, counters := markerSums{}, counterSums{}
	var alike [][]*Sum
	for _, s := range spans {
		joined.Written, joined.DetailBytes = max(joined.Written, s.Written), joined.DetailBytes+s.DetailBytes
		joined.MarkerTimes, joined.CounterTimes = joined.MarkerTimes.Union(s.MarkerTimes), joined.CounterTimes.Union(s.CounterTimes)
		for _, from := range s.Sources {
			joined.addSource(from)
		}
		w.addMarkers(&markers, s)
		w.addCounters(counters, s)
		for _, sum := range s.Sums {
			i := slices.IndexFunc(alike, func(others []*Sum) bool { return others[0].joinsWith(sum) })
			if i < 0 {
				i, alike = len(alike), append(alike, nil)
			}
			alike[i] = append(alike[i], sum)
		}
	}
	joined.markers.data, joined.ManyMarkers, joined.counters.data = markers.encode(), markers.many, counters.encode()
	for _, sums := range alike {
		joined.Sums = append(joined.Sums, w.joinSums(sums, g, oneSession))
	}
	return joined
}

func (s *Span) addSource(from Source) {
	i := slices.IndexFunc(s.Sources, func(known Source) bool { return known.Chunk == from.Chunk })
	if i < 0 {
		s.Sources = append(s.Sources, from)
		return
	}
	s.Sources[i].Times, s.Sources[i].Records = s.Sources[i].Times.Union(from.Times), s.Sources[i].Records+from.Records
}

func (s *Sum) joinsWith(other *Sum) bool {
	return !s.Open && !other.Open && s.Period == other.Period && slices.Equal(s.Series.Encode(), other.Series.Encode())
}

func (w *Workspace) joinSums(sums []*Sum, g Grain, oneSession bool) *Sum {
	first := sums[0]
	joined := &Sum{Series: first.Series, Period: first.Period, Open: first.Open, Times: index.NoTime()}
	latest, apart := first, uint64(0)
	for _, s := range sums {
		joined.Count, joined.Times, joined.Duration = joined.Count+s.Count, joined.Times.Union(s.Times), joined.Duration+min(s.Duration, math.MaxInt64-joined.Duration)
		joined.Keys, joined.Unsummed = union(joined.Keys, s.Keys), union(joined.Unsummed, s.Unsummed)
		joined.Intervals, apart = append(joined.Intervals, s.Intervals...), apart+s.Covered()
		if s.Times.Max >= latest.Times.Max {
			latest = s
		}
	}
	if joined.Intervals = joinIntervals(joined.Intervals); oneSession {
		joined.Last = latest.Last
	}
	if !g.Labels {
		joined.Keys, joined.Unsummed = nil, union(joined.Keys, joined.Unsummed)
	}
	add := func(column int) *pathsum.Values {
		v := pathsum.NewValues()
		for _, s := range sums {
			c := &s.Columns[column]
			by := Weight{Factor: c.Scale}
			// One session has one level at a time, even if its clock stepped back and its snapshots overlap.
			if oneSession && s.coveredBy(column) > 0 && apart > joined.Covered()+uint64(len(sums))*uint64(MinSnapshotInterval) {
				by.Factor, joined.Last = Rescale(c.Scale, joined.Covered(), apart), tally.Interval{}
			}
			w.addColumn(v, c, by, joined.Unsummed)
		}
		return v
	}
	values, factors := make([]*pathsum.Values, len(first.Columns)), make([]uint64, len(first.Columns))
	for i := range values {
		if factors[i] = w.factorOf(sums, i); factors[i] == 0 {
			values[i] = add(i)
			joined.dropCrowdedLabels(values[i])
		}
	}
	joined.Columns = make([]Column, len(values))
	for i, v := range values {
		c, isMultiple := joined.Columns[max(i-1, 0)].times(factors[i])
		if !isMultiple {
			if v == nil { // its scale would be too large
				v = add(i)
			}
			maps.DeleteFunc(v.ByLabel, func(l pathsum.Label, _ *pathsum.Values) bool { return slices.Contains(joined.Unsummed, l.Key) })
			c = newColumn(v, joined.coveredBy(i), g.Paths)
		}
		for _, s := range sums {
			c.Variance += s.Columns[i].Variance
		}
		c.Last = latest.Columns[i].Last
		joined.Columns[i] = c
	}
	return joined
}

func (w *Workspace) addColumn(v *pathsum.Values, c *Column, by Weight, unsummed []string) {
	c.AddTotal(v, by)
	w.AddFunctions(v, c, by)
	w.AddPaths(v, c, by)
	w.AddLabels(c, true, func(l pathsum.Label) (*pathsum.Values, Weight) {
		if slices.Contains(unsummed, l.Key) {
			return nil, by
		}
		return v.OfLabel(l), by
	})
}

// dropCrowdedLabels moves the keys that have too many values in v to Unsummed.
func (s *Sum) dropCrowdedLabels(v *pathsum.Values) {
	counts := map[string]int{}
	for l := range v.ByLabel {
		if counts[l.Key]++; counts[l.Key] > maxLabelValues {
			s.Unsummed = union(s.Unsummed, []string{l.Key})
		}
	}
	s.Keys = slices.DeleteFunc(s.Keys, func(key string) bool { return slices.Contains(s.Unsummed, key) })
}

// MinSnapshotInterval is how long a snapshot stays current at least, so that a session's last one counts.
const MinSnapshotInterval int64 = 1e9

// Rescale returns scale times now over before, for snapshots whose time has changed.
func Rescale(scale, now, before uint64) uint64 {
	if now == before {
		return scale
	}
	var product tally.Wide
	product.AddProduct(int64(min(scale, math.MaxInt64)), now)
	scaled, err := product.Over(max(before, 1))
	if err != nil {
		return math.MaxInt64
	}
	return uint64(scaled)
}

// settle closes the open snapshots of p whose next one is known, and all of them if the session
// has ended for good.
func (p *Part) settle(ended bool) {
	starts := map[model.Kind][]int64{}
	var open []*Sum
	for _, span := range p.Spans {
		for _, s := range span.Sums {
			if len(s.Intervals) > 0 {
				starts[s.Series.Kind] = append(starts[s.Series.Kind], s.Times.Min)
			}
			if s.Open {
				open = append(open, s)
			}
		}
	}
	for _, s := range open {
		next := int64(math.MaxInt64)
		for _, start := range starts[s.Series.Kind] {
			if start > s.Times.Max {
				next = min(next, start)
			}
		}
		if next != math.MaxInt64 {
			s.close(next)
		} else if ended {
			s.close(p.Lifetime.Max)
		}
	}
}

// close makes open snapshots last until a time.
func (s *Sum) close(until int64) {
	before := s.Covered()
	s.Intervals[0].To, s.Open = max(until, s.Intervals[0].To), false
	for i := range s.Columns {
		if s.coveredBy(i) > 0 {
			s.Columns[i].Scale = Rescale(s.Columns[i].Scale, s.Covered(), before)
		}
	}
	s.Last.To, s.Last.Weight = s.Until(), Rescale(s.Last.Weight, s.Covered(), before)
}

package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// MarkerDuration returns the length of an interval, which is known if it has both ends.
func MarkerDuration(m *store.Marker) (d time.Duration, known bool) {
	if m.Start.IsZero() || m.End.IsZero() {
		return 0, false
	}
	return m.End.Sub(m.Start), true
}

// A MarkerGroup sums up the markers of one type and name.
type MarkerGroup struct {
	Type  string `json:"type"`
	Name  string `json:"name"`
	Count int    `json:"count"` // two halves count once
	Timed int    `json:"timed"` // those with a duration, which the rest is about

	P50   time.Duration `json:"p50_ns"`
	P99   time.Duration `json:"p99_ns"`
	Max   time.Duration `json:"max_ns"`
	Total time.Duration `json:"total_ns"`
	// TotalOverflows says that the total is past 292 years, and Total is only the most that it can hold.
	TotalOverflows bool `json:"total_overflows,omitempty"`

	// Summarised is how many are known only from summaries. The percentiles are then within 1%.
	Summarised int `json:"summarised,omitempty"`

	durations []time.Duration
	rounded   map[time.Duration]int // how many took about each
}

// A MarkerSummary groups markers.
type MarkerSummary struct {
	groups map[[2]string]*MarkerGroup
}

func (s *MarkerSummary) group(markerType, name string) *MarkerGroup {
	if s.groups == nil {
		s.groups = map[[2]string]*MarkerGroup{}
	}
	key := [2]string{markerType, name}
	if s.groups[key] == nil {
		s.groups[key] = &MarkerGroup{Type: markerType, Name: name, Max: math.MinInt64, rounded: map[time.Duration]int{}}
	}
	return s.groups[key]
}

// AddStats counts the markers of a summary.
func (s *MarkerSummary) AddStats(stats *store.MarkerStats) {
	g := s.group(stats.Type, stats.Name)
	g.Count, g.Summarised, g.Timed = g.Count+int(stats.Count), g.Summarised+int(stats.Count), g.Timed+int(stats.Timed)
	if stats.Timed > 0 {
		g.Max, g.TotalOverflows = max(g.Max, stats.Max), g.TotalOverflows || stats.Total == math.MaxInt64 || !addDuration(&g.Total, stats.Total)
	}
	for _, d := range stats.Durations {
		g.rounded[d.Duration] += int(d.Count)
	}
}

// Add counts one marker. Of two halves, the caller adds one.
func (s *MarkerSummary) Add(m *store.Marker) {
	g := s.group(m.Type.Name(), m.Name)
	g.Count++
	if d, known := MarkerDuration(m); known {
		g.durations, g.Timed, g.Max = append(g.durations, d), g.Timed+1, max(g.Max, d)
		g.TotalOverflows = g.TotalOverflows || !addDuration(&g.Total, d)
	}
}

// addDuration adds d to *sum, and reports whether that fits. If not, *sum is the nearest that does.
func addDuration(sum *time.Duration, d time.Duration) (fits bool) {
	if tally.Add((*int64)(sum), int64(d)) == nil {
		return true
	}
	if *sum = math.MaxInt64; d < 0 {
		*sum = math.MinInt64
	}
	return false
}

// Groups returns the groups, those that took the most time first.
func (s *MarkerSummary) Groups() (groups []MarkerGroup) {
	for _, g := range s.groups {
		if slices.Sort(g.durations); g.Timed > 0 {
			g.P50, g.P99 = g.percentile(50), g.percentile(99)
		} else {
			g.Max = 0
		}
		groups = append(groups, *g)
	}
	slices.SortFunc(groups, func(a, b MarkerGroup) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type))
	})
	return groups
}

// percentile goes by nearest rank, among the sorted durations and the rounded ones together.
func (g *MarkerGroup) percentile(percent int) time.Duration {
	rank := (g.Timed*percent + 99) / 100 // among those that have not been passed
	for _, d := range slices.Sorted(maps.Keys(g.rounded)) {
		shorter, _ := slices.BinarySearch(g.durations, d)
		if rank <= shorter {
			break
		}
		if rank -= g.rounded[d]; rank <= shorter {
			return min(d, g.Max)
		}
	}
	if rank > len(g.durations) {
		return g.Max
	}
	return g.durations[rank-1]
}

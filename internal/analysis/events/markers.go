package events

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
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

	took durations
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
		s.groups[key] = &MarkerGroup{Type: markerType, Name: name}
	}
	return s.groups[key]
}

// AddStats counts the markers of a summary.
func (s *MarkerSummary) AddStats(stats *store.MarkerStats) {
	g := s.group(stats.Type, stats.Name)
	g.Count, g.Summarised = g.Count+int(stats.Count), g.Summarised+int(stats.Count)
	g.TotalOverflows = g.TotalOverflows || stats.Total == math.MaxInt64 || !analysis.AddDuration(&g.Total, stats.Total)
	g.took.addStats(stats)
}

// Add counts one marker. Of two halves, the caller adds one.
func (s *MarkerSummary) Add(m *store.Marker) {
	g := s.group(m.Type.Name(), m.Name)
	g.Count++
	if d, known := MarkerDuration(m); known {
		g.took.add(d)
		g.TotalOverflows = g.TotalOverflows || !analysis.AddDuration(&g.Total, d)
	}
}

// Groups returns the groups, those that took the most time first.
func (s *MarkerSummary) Groups() (groups []MarkerGroup) {
	for _, g := range s.groups {
		g.P50, g.P99 = g.took.percentiles()
		g.Timed, g.Max = g.took.count, g.took.most
		groups = append(groups, *g)
	}
	slices.SortFunc(groups, func(a, b MarkerGroup) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type))
	})
	return groups
}

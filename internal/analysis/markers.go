package analysis

import (
	"cmp"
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

	durations []time.Duration
}

// A MarkerSummary groups markers.
type MarkerSummary struct {
	groups map[[2]string]*MarkerGroup
}

// Add counts one marker. Of two halves, the caller adds one.
func (s *MarkerSummary) Add(m *store.Marker) {
	if s.groups == nil {
		s.groups = map[[2]string]*MarkerGroup{}
	}
	key := [2]string{m.Type.Name(), m.Name}
	if s.groups[key] == nil {
		s.groups[key] = &MarkerGroup{Type: key[0], Name: key[1]}
	}
	g := s.groups[key]
	g.Count++
	if d, known := MarkerDuration(m); known {
		g.durations = append(g.durations, d)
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
		if g.Timed = len(g.durations); g.Timed > 0 {
			slices.Sort(g.durations)
			nearestRank := func(percent int) time.Duration { return g.durations[(g.Timed*percent+99)/100-1] }
			g.P50, g.P99, g.Max = nearestRank(50), nearestRank(99), nearestRank(100)
		}
		groups = append(groups, *g)
	}
	slices.SortFunc(groups, func(a, b MarkerGroup) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type))
	})
	return groups
}

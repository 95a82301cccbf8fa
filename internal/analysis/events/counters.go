package events

import (
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/store"
)

// A CounterName says which counter of which session a value is of.
type CounterName struct {
	Session  store.SessionID `json:"session"`
	Name     string          `json:"name"`
	Unit     string          `json:"unit"`
	Category string          `json:"category,omitempty"`
	PID      int64           `json:"pid,omitempty"`
}

func counterNameOf(session store.SessionID, c *store.Counter) CounterName {
	return CounterName{session, c.Name, c.Unit, c.Category, c.PID}
}

// A CounterValue is a counter's value as it is listed.
type CounterValue struct {
	CounterName
	Time  time.Time `json:"time"`
	Value float64   `json:"value"`
	// Summary is set if this is the last of some values that are evicted.
	Summary *CounterRange `json:"summary,omitempty"`
}

// A CounterRange is what a summary has of a counter's values.
type CounterRange struct {
	Start time.Time `json:"start"`
	Count uint64    `json:"count"`
	Min   float64   `json:"min"`
	Max   float64   `json:"max"`
	Mean  float64   `json:"mean"`
}

// NewSummarisedValue returns the listed form of stats.
func NewSummarisedValue(stats *store.CounterStats) CounterValue {
	return CounterValue{counterNameOf(stats.Session, &stats.Counter), stats.End, stats.Last, &CounterRange{stats.Start, stats.Count, stats.Min, stats.Max, stats.Mean}}
}

// NewCounterValue returns the listed form of v.
func NewCounterValue(v *store.CounterValue) CounterValue {
	return CounterValue{CounterName: counterNameOf(v.Session, v.Counter), Time: v.Time, Value: v.Value}
}

// A CounterGroup sums up the values of one counter.
type CounterGroup struct {
	CounterName
	Count int       `json:"count"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	First float64   `json:"first"`
	Last  float64   `json:"last"`
	Min   float64   `json:"min"`
	Max   float64   `json:"max"`
	// Summarised is how many of the values are known only from summaries.
	Summarised int `json:"summarised,omitempty"`
}

// A CounterSummary groups counter values.
type CounterSummary struct {
	groups map[CounterName]*CounterGroup
}

// WrittenInOrder reports whether a session's records were stored as they were made. Their order then
// says more than their times, since a clock can be set back. Files may be imported in any order.
func WrittenInOrder(s *store.SessionInfo) bool {
	const slack = time.Second // a stream's session is created on its first line
	return !s.Imported || s.Created.Before(s.End.Add(slack)) && s.Created.After(s.Start.Add(-slack))
}

// Add takes the next value in the order of writing, which decides what is first and last if inOrder
// is set. If not, their times do.
func (s *CounterSummary) Add(v *store.CounterValue, inOrder bool) {
	s.merge(&CounterGroup{counterNameOf(v.Session, v.Counter), 1, v.Time, v.Time, v.Value, v.Value, v.Value, v.Value, 0}, inOrder)
}

// AddStats takes the values of a summary. It comes before any Add.
func (s *CounterSummary) AddStats(c *store.CounterStats) {
	s.merge(&CounterGroup{counterNameOf(c.Session, &c.Counter), int(c.Count), c.Start, c.End, c.First, c.Last, c.Min, c.Max, int(c.Count)}, false)
}

func (s *CounterSummary) merge(next *CounterGroup, inOrder bool) {
	if s.groups == nil {
		s.groups = map[CounterName]*CounterGroup{}
	}
	g := s.groups[next.CounterName]
	if g == nil {
		s.groups[next.CounterName] = new(*next)
		return
	}
	g.Count, g.Summarised, g.Min, g.Max = g.Count+next.Count, g.Summarised+next.Summarised, min(g.Min, next.Min), max(g.Max, next.Max)
	if !inOrder && next.Start.Before(g.Start) {
		g.Start, g.First = next.Start, next.First
	}
	if inOrder || !next.End.Before(g.End) {
		g.End, g.Last = next.End, next.Last
	}
}

// Groups returns the groups by session and name.
func (s *CounterSummary) Groups() (groups []CounterGroup) {
	for _, g := range s.groups {
		groups = append(groups, *g)
	}
	slices.SortFunc(groups, func(a, b CounterGroup) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Name, b.Name), cmp.Compare(a.PID, b.PID))
	})
	return groups
}

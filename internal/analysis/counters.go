package analysis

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

func counterNameOf(v *store.CounterValue) CounterName {
	return CounterName{v.Session, v.Counter.Name, v.Counter.Unit, v.Counter.Category, v.Counter.PID}
}

// A CounterValue is a counter's value as it is listed.
type CounterValue struct {
	CounterName
	Time  time.Time `json:"time"`
	Value float64   `json:"value"`
}

// NewCounterValue returns the listed form of v.
func NewCounterValue(v *store.CounterValue) CounterValue {
	return CounterValue{counterNameOf(v), v.Time, v.Value}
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
	if s.groups == nil {
		s.groups = map[CounterName]*CounterGroup{}
	}
	name := counterNameOf(v)
	if s.groups[name] == nil {
		s.groups[name] = &CounterGroup{CounterName: name, Start: v.Time, First: v.Value, Min: v.Value, Max: v.Value}
	}
	g := s.groups[name]
	g.Count, g.Min, g.Max = g.Count+1, min(g.Min, v.Value), max(g.Max, v.Value)
	if !inOrder && v.Time.Before(g.Start) {
		g.Start, g.First = v.Time, v.Value
	}
	if inOrder || !v.Time.Before(g.End) {
		g.End, g.Last = v.Time, v.Value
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

package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/term"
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

// Title returns the name, with the process if the session has several.
func (c CounterName) Title() string {
	if c.PID == 0 {
		return c.Name
	}
	return c.Name + " (pid " + strconv.FormatInt(c.PID, 10) + ")"
}

// Format shows a value of the counter in its unit.
func (c CounterName) Format(v float64) string {
	base, factor := store.ValueType{Unit: c.Unit}.Base()
	if scaled := v * float64(factor); math.Abs(scaled) < 1<<62 && (base == "bytes" || base == "nanoseconds") {
		return term.Value(int64(scaled), base, 1)
	}
	text := strconv.FormatFloat(v, 'g', 6, 64)
	if v == math.Trunc(v) && math.Abs(v) < 1<<62 {
		text = term.Number(int64(v))
	}
	if c.Unit != "" && c.Unit != "count" {
		text += " " + c.Unit
	}
	return text
}

// A CounterValue is a counter's value as it is listed.
type CounterValue struct {
	CounterName
	Time  time.Time `json:"time"`
	Value float64   `json:"value"`
}

// newCounterValue returns the listed form of v.
func newCounterValue(v *store.CounterValue) CounterValue {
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

// A counterSummary groups counter values.
type counterSummary struct {
	groups map[CounterName]*CounterGroup
}

// Add takes a value, in any order of time.
func (s *counterSummary) Add(v *store.CounterValue) {
	if s.groups == nil {
		s.groups = map[CounterName]*CounterGroup{}
	}
	name := counterNameOf(v)
	if s.groups[name] == nil {
		s.groups[name] = &CounterGroup{CounterName: name, Start: v.Time, First: v.Value, Min: v.Value, Max: v.Value}
	}
	g := s.groups[name]
	g.Count, g.Min, g.Max = g.Count+1, min(g.Min, v.Value), max(g.Max, v.Value)
	if v.Time.Before(g.Start) {
		g.Start, g.First = v.Time, v.Value
	}
	if !v.Time.Before(g.End) {
		g.End, g.Last = v.Time, v.Value
	}
}

// Groups returns the groups by session and name.
func (s *counterSummary) Groups() (groups []CounterGroup) {
	for _, g := range s.groups {
		groups = append(groups, *g)
	}
	slices.SortFunc(groups, func(a, b CounterGroup) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Name, b.Name), cmp.Compare(a.PID, b.PID))
	})
	return groups
}

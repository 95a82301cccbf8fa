package render

import (
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/eventjson"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// An Interval is a request or a span as it is listed.
type Interval struct {
	ID        string               `json:"id"`
	Session   store.SessionID      `json:"session"`
	Type      string               `json:"type"`
	Name      string               `json:"name"`
	Start     time.Time            `json:"start"`
	Duration  time.Duration        `json:"duration_ns"`
	State     events.IntervalState `json:"state"`
	Failed    bool                 `json:"failed"`
	Explained bool                 `json:"explained"`
	Text      string               `json:"text"`
	Data      eventjson.Object     `json:"data"`
}

// NewInterval returns the listed form of in.
func NewInterval(in *events.Interval) Interval {
	m := &in.Marker
	return Interval{
		ID: in.ID, Session: m.Session, Type: m.Type.Name(), Name: m.Name, Start: in.Start, Duration: in.Duration, State: in.State,
		Failed: conventions.Failed(m.Attrs), Explained: in.Explained, Text: markerText(m), Data: eventjson.Data(*m),
	}
}

// NewIntervals is NewInterval for each. The list is never nil.
func NewIntervals(all []events.Interval) []Interval {
	listed := make([]Interval, len(all))
	for i := range all {
		listed[i] = NewInterval(&all[i])
	}
	return listed
}

// Took words the duration, which is only the least for an interval that has not finished.
func (in *Interval) Took() string {
	if in.State != events.Finished {
		return "≥ " + term.Duration(in.Duration)
	}
	return term.Duration(in.Duration)
}

// Details is the Text, after the state if that is unusual.
func (in *Interval) Details() string {
	state := map[events.IntervalState]string{events.InProgress: "still running", events.NeverFinished: "never finished"}[in.State]
	return strings.Trim(state+": "+in.Text, ": ")
}

// Slowest prints a table of intervals.
func (s Screen) Slowest(all []Interval) error {
	table := term.NewTable(">DURATION", "START", "ID", "TRACE", "NAME", "DETAILS")
	table.LimitWidth(48)
	table.Fold(s.Columns)
	for _, in := range all {
		traced := "no"
		if in.Explained {
			traced = "yes"
		}
		table.Add(in.Took(), PreciseTime(in.Start), in.ID, traced, in.Name, in.Details())
	}
	return table.Print(s)
}

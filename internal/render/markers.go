package render

import (
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/eventjson"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Marker is a marker as it is listed.
type Marker struct {
	Session  store.SessionID   `json:"session"`
	Index    store.BlockIndex  `json:"index"`
	Time     time.Time         `json:"time"`
	Phase    markers.Phase     `json:"phase"`
	Duration *time.Duration    `json:"duration_ns,omitempty"`
	Type     string            `json:"type"`
	Name     string            `json:"name"`
	Category string            `json:"category,omitempty"`
	Thread   *eventjson.Thread `json:"thread,omitempty"`
	Text     string            `json:"text"`
	Data     eventjson.Object  `json:"data"`
	Stack    []string          `json:"stack,omitempty"` // root first
}

// NewMarker returns the listed form of m.
func NewMarker(m *store.Marker) Marker {
	out := Marker{
		Session: m.Session, Index: m.Index, Time: m.Time(), Phase: m.Phase, Type: m.Type.Name(), Name: m.Name,
		Category: m.Category, Thread: (*eventjson.Thread)(m.Thread), Text: markerText(m), Data: eventjson.Data(*m),
	}
	if d, known := events.MarkerDuration(m); known {
		out.Duration = &d
	}
	out.Stack = StackNames(m.Stack)
	return out
}

// StackNames returns the functions of a stack, root first.
func StackNames(s *store.Stack) (names []string) {
	for ; s != nil; s = s.Caller {
		names = append(names, s.Frame.Names()...)
	}
	slices.Reverse(names)
	return names
}

// ShownText returns a function that gives a marker's row, after its time and session.
func ShownText() func(*store.Marker) string {
	labels := map[*markers.Type]tableLabel{}
	return func(m *store.Marker) string {
		if labels[m.Type] == nil {
			labels[m.Type] = parseTableLabel(m.Type)
		}
		row := Marker{Phase: m.Phase}
		if d, known := events.MarkerDuration(m); known {
			row.Duration = &d
		}
		return m.Thread.String() + "  " + MarkerLength(&row) + "  " + m.Name + "  " + labels[m.Type].text(m)
	}
}

// MarkerTable returns an empty table of markers.
func MarkerTable() Table[Marker] {
	table := term.NewTable("TIME", ">SESSION", "THREAD", ">DURATION", "NAME", "DETAILS")
	table.LimitWidth(48)
	return Table[Marker]{table, markerCells}
}

// MarkerGroupTable returns an empty table of a summary of markers.
func MarkerGroupTable() Table[events.MarkerGroup] {
	return Table[events.MarkerGroup]{term.NewTable(">COUNT", ">P50", ">P99", ">MAX", ">TOTAL", "TYPE", "NAME"), MarkerGroupCells}
}

func markerCells(m *Marker) []string {
	return []string{PreciseTime(m.Time), m.Session.String(), (*store.Thread)(m.Thread).String(), MarkerLength(m), m.Name, m.Text}
}

// MarkerLength words how long a marker took, or else which half of an interval it is.
func MarkerLength(m *Marker) string {
	switch {
	case m.Duration != nil && m.Phase == markers.End:
		return "took " + term.Duration(*m.Duration)
	case m.Duration != nil:
		return term.Duration(*m.Duration)
	case m.Phase == markers.Instant:
		return ""
	}
	return m.Phase.String()
}

// MarkerGroupCells returns a group's count, p50, p99, maximum, total, type and name.
func MarkerGroupCells(g *events.MarkerGroup) []string {
	cells := []string{term.Number(g.Count), "-", "-", "-", "-", cmp.Or(g.Type, "-"), g.Name}
	for i, d := range []time.Duration{g.P50, g.P99, g.Max, g.Total} {
		if g.Timed > 0 {
			cells[1+i] = term.Duration(d)
		}
	}
	if g.TotalOverflows {
		cells[4] = "over " + cells[4]
	}
	return cells
}

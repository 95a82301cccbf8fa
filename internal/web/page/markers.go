package page

import (
	"context"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// A Markers asks for the summary of markers, and the latest of them.
type Markers struct{ markers question.Markers }

// A MarkersAnswer is two tables.
type MarkersAnswer struct {
	Groups [][]string `json:"groups"` // as render.MarkerGroupCells has them
	Latest []Marker   `json:"latest"`
	Note   string     `json:"note"`
}

// A Marker is a row of a MarkersAnswer.
type Marker struct {
	render.Marker
	Length  string `json:"length"`
	Request string `json:"request,omitempty"` // the ID that explains it
}

// Params implements question.Question.
func (q *Markers) Params() []selection.Param { return q.markers.Params() }

// Answer implements question.Question.
func (q *Markers) Answer(ctx context.Context, src question.Source) (*MarkersAnswer, error) {
	q.markers.Limit, q.markers.Filter.Shown, q.markers.Rough = mostRows, render.ShownText(), hasManyMarkers(ctx, src)
	var read analysis.Outcome
	a, sessions := &MarkersAnswer{Latest: []Marker{}, Note: "Newest first."}, sessionsOf(ctx, src, &read)
	read.Note(q.markers.Summarise(ctx, src, func(groups []events.MarkerGroup) error {
		for _, g := range groups {
			a.Groups = append(a.Groups, render.MarkerGroupCells(&g))
		}
		return nil
	}))
	read.Note(q.markers.List(ctx, src, func(latest []store.Marker) error {
		for _, m := range latest {
			row := Marker{Marker: render.NewMarker(&m), Request: requestID(&m, sessions)}
			row.Length = render.MarkerLength(&row.Marker)
			a.Latest = append(a.Latest, row)
		}
		return nil
	}))
	if len(a.Groups)+len(a.Latest) == 0 {
		return nil, read.Err()
	}
	if slices.Reverse(a.Latest); len(a.Latest) == mostRows {
		a.Note = "The latest " + term.Number(mostRows) + ". Select a range, or pick a name, for others."
	}
	if q.markers.Rough && q.markers.Filter.LooksOnlyAtNames() {
		a.Note = roughNote + " " + a.Note
	}
	return a, read.Err()
}

const roughNote = "Percentiles come from summaries, and are within 1%."

// requestID returns the ID of a marker that lasts, and "" for any other.
func requestID(m *store.Marker, sessions map[store.SessionID]*store.SessionInfo) string {
	if _, lasts := events.MarkerDuration(m); !lasts || sessions[m.Session] == nil {
		return ""
	}
	return events.IntervalID(m, sessions[m.Session])
}

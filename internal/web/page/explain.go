package page

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/explain"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

const (
	explainSteps   = 200
	explainRows    = 50
	mostGoroutines = 6 // that get a track
)

// An Explain asks where one request spent its time.
type Explain struct{ explain explain.Question }

// An ExplainAnswer is what the command prints, and the same along an axis.
type ExplainAnswer struct {
	Sections []Section       `json:"sections"`
	Tracks   Tracks          `json:"tracks"`
	Session  store.SessionID `json:"session"`
	Start    Moment          `json:"start"`
	End      Moment          `json:"end"`
	IsTraced bool            `json:"is_traced"`
}

// Params implements question.Question.
func (q *Explain) Params() []selection.Param {
	return []selection.Param{{Name: "request", Value: selection.Text(&q.explain.ID)}}
}

// Answer implements question.Question.
func (q *Explain) Answer(ctx context.Context, src question.Source) (*ExplainAnswer, error) {
	r, err := q.explain.Answer(ctx, src)
	if r == nil {
		return nil, err
	}
	all := layOut(func(style render.Style) *render.Sheet { return r.Sheet(explainRows, style) }, preciseTime)
	all.attach("markers", r.Markers)
	a := &ExplainAnswer{
		Sections: all, Tracks: Tracks{Steps: explainSteps},
		Session: r.Session, Start: momentOf(r.Start), End: momentOf(r.Start.Add(r.Duration)), IsTraced: len(r.Timeline) > 0,
	}
	x := axis{r.Start, max(r.Duration/explainSteps, 1), explainSteps}
	for i := range explainSteps + 1 {
		a.Tracks.Edges = append(a.Tracks.Edges, term.Duration(time.Duration(float64(r.Duration)*float64(i)/explainSteps)))
	}
	a.Tracks.Tracks = []Track{statesTrack(x, "This request", "not traced", r.Timeline)}
	for _, g := range r.Goroutines {
		if len(g.Timeline) > 0 && len(a.Tracks.Tracks) <= mostGoroutines {
			track := statesTrack(x, fmt.Sprintf("Goroutine %d", g.ID), "", g.Timeline)
			if track.Note = explain.Short(g.Function); g.Waited > 0 {
				track.Note += ", waited for " + term.Duration(g.Waited)
			}
			a.Tracks.Tracks = append(a.Tracks.Tracks, track)
		}
	}
	if len(r.Markers) > 0 {
		a.Tracks.Tracks = append(a.Tracks.Tracks, logsTrack(x, r.Markers))
	}
	return a, err
}

// statesTrack has, for each step, the words of what took most of it, or else those for a gap.
func statesTrack(x axis, title, gap string, timeline []explain.Stretch) Track {
	track, most := Track{Title: title, Texts: slices.Repeat([]string{gap}, x.steps)}, make([]time.Duration, x.steps)
	for _, s := range timeline {
		span := x.span(x.start.Add(s.From), x.start.Add(s.To), term.Duration(s.To-s.From)+" "+s.Text)
		span.Class = string(s.State)
		track.Spans = append(track.Spans, span)
		for i := x.index(x.start.Add(s.From)); i <= x.index(x.start.Add(s.To)); i++ {
			if within := min(s.To, time.Duration(i+1)*x.step) - max(s.From, time.Duration(i)*x.step); within > most[i] {
				most[i], track.Texts[i] = within, span.Text
			}
		}
	}
	if len(timeline) == 0 {
		track.Note = gap
	}
	return track
}

func logsTrack(x axis, list []render.Marker) Track {
	track := Track{Title: "Log lines and spans", Note: term.Number(len(list)), Texts: make([]string, x.steps)}
	for _, m := range list {
		end := m.Time
		if m.Duration != nil {
			end = end.Add(*m.Duration)
		}
		span := x.span(m.Time, end, spanText(m.Name, m.Text))
		track.Spans = append(track.Spans, span)
		for i := x.index(m.Time); i <= x.index(end); i++ {
			track.Texts[i] = span.Text
		}
	}
	stack(track.Spans, mostLanes) // the rest overlap in the first
	return track
}

// spanText joins some words, of which a span has room for few.
func spanText(words ...string) string {
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(strings.Join(words, " ")), " "))
}

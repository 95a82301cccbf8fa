package page

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
)

const (
	requestSteps = 120
	routeSteps   = 30 // of the trend in a route's row
	mostRoutes   = 200
	mostSlowest  = 200
)

// A Requests asks for latency over time, its distribution, and the slowest requests. Only the last are
// narrowed by their duration, so that the distribution stays there to choose from.
type Requests struct {
	slow  question.Slow
	spans bool // list them among the slowest, as the slow command does
}

// A RequestsAnswer is what the latency and slow commands print.
type RequestsAnswer struct {
	Summary      string `json:"summary"`
	Unfinished   string `json:"unfinished,omitempty"` // which the summary leaves out
	Note         string `json:"note,omitempty"`
	OverTime     Tracks `json:"over_time"`
	Distribution Tracks `json:"distribution"`
	// Durations has the edges of the distribution's steps, as min-duration takes them. Chosen has the
	// first step that is selected and the one after the last, if any is.
	Durations []string `json:"durations"`
	Chosen    []int    `json:"chosen,omitempty"`

	Routes     []Route   `json:"routes"`
	RoutesNote string    `json:"routes_note,omitempty"`
	Slowest    []Request `json:"slowest"`
}

// A Route is a row of a RequestsAnswer.
type Route struct {
	Name  string    `json:"name"`
	Cells [6]string `json:"cells"` // as render.LatencyCells has them
	Trend []int64   `json:"trend"` // of p99

	Unfinished string `json:"unfinished,omitempty"`
}

// A Request is one of the slowest.
type Request struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	Start     time.Time     `json:"start"`
	Duration  time.Duration `json:"duration_ns"`
	Took      string        `json:"took"`
	Details   string        `json:"details"`
	Failed    bool          `json:"failed"`
	Explained bool          `json:"explained"`
}

// Params implements question.Question.
func (q *Requests) Params() []selection.Param {
	return append(q.slow.Params(), selection.Param{Name: "spans", Value: selection.Switch(&q.spans)})
}

// Answer implements question.Question.
func (q *Requests) Answer(ctx context.Context, src question.Source) (*RequestsAnswer, error) {
	var read analysis.Outcome
	q.slow.Limit, q.slow.Filter.Shown = mostSlowest, render.ShownText()
	whole := question.Latency{LatencyOptions: events.LatencyOptions{Filter: q.slow.Filter, Points: requestSteps}}
	whole.Filter.MinDuration, whole.Filter.MaxDuration = 0, 0
	l, err := whole.Answer(ctx, src)
	if read.Note(err); l == nil || l.Total.Count+l.Total.Unfinished == 0 {
		return nil, err
	}
	a := &RequestsAnswer{Summary: render.LatencyTotal(l), OverTime: overTime(l), Slowest: []Request{}}
	if slices.ContainsFunc(l.Total.Points, func(p events.LatencyPoint) bool { return p.Summarised }) {
		a.Note = roughNote
	}
	if l.Total.Unfinished > 0 {
		a.Unfinished = "Left out: " + term.Count(l.Total.Unfinished, "request") + " with no end."
	}
	a.addDistribution(l.Total.Histogram, &q.slow.Filter)
	for _, line := range l.Lines[:min(len(l.Lines), mostRoutes)] {
		route := Route{Name: line.Label, Cells: render.LatencyCells(&line.LatencyStats), Trend: trendOf(line.Points)}
		if line.Unfinished > 0 {
			route.Unfinished = withNoEnd(line.Unfinished)
		}
		a.Routes = append(a.Routes, route)
	}
	if len(l.Lines) > mostRoutes {
		a.RoutesNote = fmt.Sprintf("The busiest %d of %s routes.", mostRoutes, term.Number(len(l.Lines)))
	}

	if q.slow.Filter.Name == "" && !q.spans { // so that no row is a span within another
		q.slow.Filter.Types = events.RequestTypes(sessionsOf(ctx, src, &read))
	}
	slowest, err := q.slow.Answer(ctx, src)
	read.Note(err)
	for _, in := range render.NewIntervals(slowest) {
		a.Slowest = append(a.Slowest, Request{in.ID, in.Name, in.Start, in.Duration, in.Took(), in.Details(), in.Failed, in.Explained})
	}
	return a, read.Err()
}

func overTime(l *events.Latency) Tracks {
	points := l.Total.Points
	if len(points) == 0 {
		return Tracks{}
	}
	// Each has a scale of its own, or the slowest request would flatten the percentiles.
	const rate, errors, p50, p99, most = 1, 2, 3, 4, 5 // in the cells
	all := axis{points[0].Time, l.Step, len(points)}.tracks()
	add := func(title, class string, cell int, height func(*events.LatencyStats) float64) {
		track, heights := Track{Title: title, Note: render.LatencyCells(&l.Total.LatencyStats)[cell]}, make([]float64, len(points))
		for i, p := range points {
			text := cmp.Or(render.LatencyCells(&p.LatencyStats)[cell], "no request")
			if p.Empty {
				text = notRecorded
			}
			heights[i], track.Texts = height(&p.LatencyStats), append(track.Texts, text)
		}
		track.addLayer(class, heights, slices.Max(heights))
		all.Tracks = append(all.Tracks, track)
	}
	add("p50", "plain", p50, func(s *events.LatencyStats) float64 { return float64(s.P50) })
	add("p99", "plain", p99, func(s *events.LatencyStats) float64 { return float64(s.P99) })
	add("Max", "plain", most, func(s *events.LatencyStats) float64 { return float64(s.Max) })
	add("Rate", "plain level", rate, func(s *events.LatencyStats) float64 { return s.Rate })
	add("Errors", "failed", errors, func(s *events.LatencyStats) float64 { return float64(s.Errors) })
	return all
}

func trendOf(points []events.LatencyPoint) []int64 {
	levels := make([]int64, min(len(points), routeSteps))
	for i, p := range points {
		at := i * len(levels) / len(points)
		levels[at] = max(levels[at], int64(p.P99))
	}
	return levels
}

func (a *RequestsAnswer) addDistribution(buckets []events.DurationBucket, chosen *events.MarkerFilter) {
	track := Track{Title: "Distribution", Note: "heights are logarithmic"}
	var heights []float64
	first, end := len(buckets), 0
	for i, b := range buckets {
		if i == 0 {
			a.addEdge(max(b.From, 0))
		}
		a.addEdge(b.To)
		// The few slow requests are what a reader looks for, and would be too low to see.
		heights, track.Texts = append(heights, math.Log1p(float64(b.Count))), append(track.Texts, term.Count(b.Count, "request"))
		if b.To > chosen.MinDuration && (chosen.MaxDuration == 0 || b.From < chosen.MaxDuration) {
			first, end = min(first, i), i+1
		}
	}
	if len(buckets) > 0 {
		track.addLayer("plain", heights, slices.Max(heights))
	}
	if a.Distribution.Steps, a.Distribution.Tracks = len(buckets), []Track{track}; chosen.MinDuration+chosen.MaxDuration > 0 && first < end {
		a.Chosen = []int{first, end}
	}
}

func (a *RequestsAnswer) addEdge(d time.Duration) {
	a.Distribution.Edges, a.Durations = append(a.Distribution.Edges, term.Duration(d)), append(a.Durations, d.String())
}

package events

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Latency says how long requests took, how many there were and how many failed, over time. A
// request counts in the step in which it ended.
type Latency struct {
	By    string         `json:"by"`
	Step  time.Duration  `json:"step_ns"`
	Total LatencyLine    `json:"total"`
	Lines []LatencyLine  `json:"series"` // the busiest first; all have the times of Total
	Basis analysis.Basis `json:"basis,omitzero"`
}

// A LatencyLine is about the requests that have one value of the label.
type LatencyLine struct {
	Label string `json:"label"`
	LatencyStats
	// Unfinished is how many more are still running or never finished.
	Unfinished int64            `json:"unfinished"`
	Histogram  []DurationBucket `json:"histogram"`
	Points     []LatencyPoint   `json:"points"`
}

// A LatencyPoint is one step of a LatencyLine.
type LatencyPoint struct {
	Time time.Time `json:"time"`
	LatencyStats
	// Empty says that nothing was being recorded, which is not the same as no requests.
	Empty bool `json:"empty,omitempty"`
	// Summarised says that it rests on a summary. One that reaches several steps is spread evenly over
	// them, and gives each its percentiles and maximum.
	Summarised bool `json:"summarised,omitempty"`
}

// LatencyStats describe some requests.
type LatencyStats struct {
	Count  int64         `json:"count"`
	Errors int64         `json:"errors"`
	Rate   float64       `json:"rate"` // for each second that was recorded
	P50    time.Duration `json:"p50_ns"`
	P99    time.Duration `json:"p99_ns"`
	Max    time.Duration `json:"max_ns"`
}

// ByRoute is the name of an interval, as a label.
const ByRoute = "route"

// LatencyOptions shape a Latency.
type LatencyOptions struct {
	Filter MarkerFilter
	Step   time.Duration // 0 for a round one that gives at most Points points
	Points int
	// Exact reads every record that still exists, however many there are.
	Exact bool
	// By gives a line to each value of ByRoute, of a session's label, or else of a request's field.
	// Where there is no such label, "session" is the session's ID and "name" its name.
	By string
}

// ForLatency returns s with summaries, if they can tell apart what opts does.
func ForLatency(ctx context.Context, s analysis.Source, opts *LatencyOptions) analysis.Source {
	summarised := s.Using(store.Summaries{Use: store.WhereEvicted, By: []string{opts.By}})
	summarised.Query.Type = ""
	isKnown := opts.By == ByRoute
	for info, err := range s.View.Sessions(ctx, summarised.Query) { // NewLatency meets any error again
		_, ofSession := analysis.SessionLabel(&info, opts.By)
		isKnown = isKnown || err == nil && ofSession
	}
	if isKnown && opts.Filter.LooksOnlyAtNames() {
		s.Query.Summaries = summarised.Query.Summaries
	}
	return s
}

// NewLatency reads a Latency, given what the markers of src rest on. Unless a type or a name is selected,
// it is about requests, and only if there are none about all intervals.
func NewLatency(ctx context.Context, src analysis.Source, basis analysis.Basis, opts LatencyOptions) (*Latency, error) {
	var read analysis.Outcome
	sessions := map[store.SessionID]*store.SessionInfo{}
	q := src.Query
	q.Type = ""
	analysis.Each(&read, src.View.Sessions(ctx, q), analysis.Always(func(info store.SessionInfo) { sessions[info.ID] = &info }))
	g, hurry := analysis.NewGrid(q, sessions, opts.Step, opts.Points), src.UsesSummaries() && !opts.Exact && estimateMarkers(&q, sessions) > manyMarkers
	if opts.Step == 0 {
		g = fitToSummaries(g, opts.Points, basis, hurry)
	}
	if hurry {
		q.Summaries.Use, q.Summaries.Step, q.Summaries.Origin = store.WhereFaster, time.Duration(g.Width), time.Unix(0, g.Origin)
	}
	b := newLatencyBuilder(g, sessions, q, opts.By)
	b.basis = basis

	types := []string{src.Query.Type}
	if requests := RequestTypes(sessions); src.Query.Type == "" && opts.Filter.Name == "" && requests != nil {
		types = requests
	}
	for _, q.Type = range types {
		analysis.Each(&read, src.View.MarkerStats(ctx, q), func(stats store.MarkerStats) error {
			if b.noteSeen(stats.Session, stats.Start); stats.Timed > 0 && (opts.Filter.Name == "" || stats.Name == opts.Filter.Name) {
				return b.addStats(&stats)
			}
			return nil
		})
		var pairing Pairing
		analysis.Each(&read, src.View.Markers(ctx, q), func(m store.Marker) error {
			b.noteSeen(m.Session, m.Time())
			if start, _ := pairing.Add(&m); m.Phase != markers.Start && opts.Filter.Accepts(&m, &start) {
				return b.add(&m, &start)
			}
			return nil
		})
		ofType := src
		ofType.Query.Type = q.Type
		for _, m := range append(OpenBefore(ctx, ofType, sessions, &read), pairing.Unfinished()...) {
			if opts.Filter.Accepts(&m, &m) {
				b.addUnfinished(&m)
			}
		}
	}
	if read.Failure != nil {
		return nil, read.Failure
	}
	return b.finish(), read.Partial
}

// fitToSummaries returns a grid whose steps hold whole summaries: those that the answer rests on, and
// in a hurry any. Those that are too wide to leave a chart are spread instead.
func fitToSummaries(g analysis.Grid, points int, basis analysis.Basis, hurry bool) analysis.Grid {
	const fewestSteps = 24 // before the width is rounded up
	widest := analysis.RoundStep(time.Duration(g.Width) * time.Duration(max(points/fewestSteps, 1)))
	for _, s := range basis.Summarised {
		g = analysis.Grid{Width: max(g.Width, int64(min(s.Width, widest)))}
	}
	if hurry && g.Width >= int64(5*time.Second) {
		g = analysis.Grid{Width: max(g.Width, int64(time.Minute))} // the narrowest
	}
	return g
}

// manyMarkers take about a second to read.
const manyMarkers = 1_000_000

// estimateMarkers guesses how many are in the window, as if each session had spread its own evenly.
func estimateMarkers(q *store.Query, sessions map[store.SessionID]*store.SessionInfo) (count float64) {
	for _, s := range sessions {
		life := s.End.Sub(s.Start)
		within := min(life, cmp.Or(q.Until, s.End).Sub(s.Start)) - max(q.Since.Sub(s.Start), 0)
		count += float64(s.Markers) * float64(max(within, 0)+1) / float64(max(life, 0)+1)
	}
	return count
}

// RequestTypes returns the types of markers that are requests, or nil if none of the sessions has any.
func RequestTypes(sessions map[store.SessionID]*store.SessionInfo) []string {
	types := []string{conventions.HTTPType, conventions.RequestType}
	for _, s := range sessions {
		if slices.ContainsFunc(s.MarkerTypes, func(name string) bool { return slices.Contains(types, name) }) {
			return types
		}
	}
	return nil
}

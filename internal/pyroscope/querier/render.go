package querier

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"connectrpc.com/connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/pyroscope"
	"github.com/profstore/profstore/store"
)

const (
	maxTimelinePoints = 1500
	maxGroupPoints    = 1_000_000 // of all groups, which have one for every step
	noGroup           = "*"       // for what lacks the label
)

// RenderHandler serves GET /pyroscope/render, Pyroscope's older query, which Perses asks.
func RenderHandler(st *store.Store, log *slog.Logger) http.Handler {
	s := &service{log: log}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), maxDuration)
		defer cancel()
		var answer *rendering
		request, err := parseRender(r.URL.RawQuery, time.Now())
		if err == nil {
			w.Header()[warningHeader], err = viewing(ctx, st, func(ctx context.Context) (err error) {
				answer, err = s.render(ctx, request)
				return err
			})
		}
		if err != nil {
			_ = connect.NewErrorWriter().Write(w, r, withCode(err)) // the client has gone
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) // likewise
	})
}

type renderRequest struct {
	stacks   stacksRequest
	groupBy  []string
	averaged bool
}

// The last few are other spellings, and what pages add to get past a cache.
var renderParams = []string{"query", "from", "until", "format", "maxNodes", "groupBy", "aggregation", "max-nodes", "groupeBy", "refreshToken", "_"}

func parseRender(rawQuery string, now time.Time) (*renderRequest, error) {
	q, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, invalid("the URL's query: %v", err)
	}
	for name := range q {
		if !slices.Contains(renderParams, name) {
			return nil, invalid("the parameter %.100q is unknown, and may be a filter", name)
		}
	}
	if format := q.Get("format"); format != "" && format != "json" {
		return nil, fail(connect.CodeUnimplemented, "the format %.100q: ask for json", format)
	}
	r := &renderRequest{groupBy: slices.DeleteFunc(slices.Concat(q["groupBy"], q["groupeBy"]), func(key string) bool { return key == "" })}
	if len(r.groupBy) > 1 {
		return nil, invalid("groupBy takes one label")
	}
	switch aggregation := q.Get("aggregation"); aggregation {
	case "", "sum":
	case "avg", "average":
		r.averaged = true
	default:
		return nil, invalid("the aggregation %.100q: choose sum or avg", aggregation)
	}
	nodes, err := strconv.ParseInt(cmp.Or(q.Get("maxNodes"), q.Get("max-nodes"), "0"), 10, 64)
	if err != nil {
		return nil, invalid("maxNodes: give a whole number")
	}
	until, err := pyroscope.ParseTime(cmp.Or(q.Get("until"), "now"), now)
	if err != nil {
		return nil, invalid("until %v", err)
	}
	from := until.Add(-time.Hour)
	if q.Get("from") != "" {
		if from, err = pyroscope.ParseTime(q.Get("from"), now); err != nil {
			return nil, invalid("from %v", err)
		}
	}
	r.stacks.Start, r.stacks.End = from.UnixMilli(), min(max(until.UnixMilli(), 1), latestMilli) // an end of 0 would be open
	r.stacks.LabelSelector, r.stacks.MaxNodes = q.Get("query"), &nodes
	r.stacks.ProfileTypeID, err = typeIn(q.Get("query"))
	return r, err
}

// typeIn returns the profile type that a query names.
func typeIn(query string) (string, error) {
	selectors, err := parseSelectors(query)
	if err != nil {
		return "", err
	}
	for _, m := range selectors[0] {
		if m.key == pyroscope.LabelProfileType && m.pattern == nil && !m.negated {
			return m.value, nil
		}
	}
	return "", invalid(`the query %.200q names no profile type; write it as process_cpu:cpu:nanoseconds:cpu:nanoseconds{service_name="api"}`, query)
}

// A rendering is what Pyroscope calls a flamebearer profile.
type rendering struct {
	Version     int `json:"version"`
	Flamebearer struct {
		Names    []string  `json:"names"`
		Levels   [][]int64 `json:"levels"`
		NumTicks int64     `json:"numTicks"`
		MaxSelf  int64     `json:"maxSelf"`
	} `json:"flamebearer"`
	Metadata renderedType      `json:"metadata"`
	Timeline *steps            `json:"timeline"`
	Groups   map[string]*steps `json:"groups,omitempty"`
}

type renderedType struct {
	Format     string `json:"format"`
	SpyName    string `json:"spyName"`
	SampleRate int64  `json:"sampleRate"`
	Units      string `json:"units"`
	Name       string `json:"name"`
}

// steps has a value for each step of the window. Its times are in seconds.
type steps struct {
	StartTime     int64   `json:"startTime"`
	Samples       []int64 `json:"samples"`
	DurationDelta int64   `json:"durationDelta"`
}

// renderedTypeOf gives the units that Pyroscope does, by which its clients format values. CPU time
// is samples at a rate of one a nanosecond.
func renderedTypeOf(t pyroscope.Type) renderedType {
	out := renderedType{Format: "single", SampleRate: 100, Units: t.Unit, Name: t.Name}
	if t.Name == "cpu" && t.Unit == "nanoseconds" {
		out.Units, out.SampleRate = "samples", int64(time.Second)
	} else if slices.Contains([]string{"inuse_objects", "alloc_objects", "goroutine", "samples"}, t.Name) {
		out.Units = "objects"
	}
	return out
}

func (s *service) render(ctx context.Context, r *renderRequest) (*rendering, error) {
	side, err := s.side(ctx, &r.stacks)
	if err != nil {
		return nil, err
	}
	t, _ := pyroscope.ParseType(r.stacks.ProfileTypeID) // side has checked it
	out, graph := &rendering{Version: 1, Metadata: renderedTypeOf(t)}, flameGraph(nodeLimit(&r.stacks), side)
	out.Flamebearer.Names, out.Flamebearer.NumTicks, out.Flamebearer.MaxSelf = graph.Names, graph.Total, graph.MaxSelf
	for _, level := range graph.Levels {
		out.Flamebearer.Levels = append(out.Flamebearer.Levels, level.Values)
	}
	whole, err := s.steps(ctx, r, nil)
	if out.Timeline = cmp.Or(whole[noGroup], r.emptySteps()); err == nil && len(r.groupBy) > 0 {
		out.Groups, err = s.steps(ctx, r, r.groupBy)
	}
	return out, err
}

// emptySteps covers the window with round steps, of at least the ten seconds between an SDK's uploads.
func (r *renderRequest) emptySteps() *steps {
	const minute, hour, day = 60, 3600, 86400
	start, end := r.stacks.Start/1000, (r.stacks.End+999)/1000
	least := (end - start) / maxTimelinePoints
	step := (least/day + 1) * day
	for _, round := range slices.Backward([]int64{10, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 30 * minute, hour, 3 * hour, 6 * hour, 12 * hour}) {
		if round > least {
			step = round
		}
	}
	start -= start % step
	return &steps{StartTime: start, DurationDelta: step, Samples: make([]int64, (end-start+step-1)/step)}
}

// steps returns a timeline for each value of a label, or else one for noGroup.
func (s *service) steps(ctx context.Context, r *renderRequest, groupBy []string) (map[string]*steps, error) {
	empty := r.emptySteps()
	t, err := s.timeline(ctx, &querierv1.SelectSeriesRequest{
		ProfileTypeID: r.stacks.ProfileTypeID, LabelSelector: r.stacks.LabelSelector, Start: r.stacks.Start, End: r.stacks.End,
		Step: float64(empty.DurationDelta), GroupBy: groupBy,
	})
	var lines []analysis.GroupLine
	if err == nil {
		lines, err = t.Series(ctx, t.Source, time.Unix(empty.StartTime, 0), t.step)
	}
	if err := s.failure(ctx, err); err != nil {
		return nil, err
	} else if len(lines)*len(empty.Samples) > maxGroupPoints {
		return nil, fail(connect.CodeResourceExhausted, "%d groups of %d steps pass the limit of %d points", len(lines), len(empty.Samples), maxGroupPoints)
	}
	groups := map[string]*steps{}
	for _, line := range lines {
		key := cmp.Or(valid(cmp.Or(line.Values...)), noGroup)
		if groups[key] == nil {
			groups[key] = r.emptySteps()
		}
		for _, p := range line.Points {
			if r.averaged {
				p.Value /= int64(max(p.Readings, 1))
			}
			if i := (p.Start.Unix() - empty.StartTime) / empty.DurationDelta; i >= 0 && i < int64(len(empty.Samples)) { // a level holds on past the window
				groups[key].Samples[i] += p.Value
			}
		}
	}
	return groups, nil
}

package events_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var httpType = markers.MustRegister(markers.Schema{Name: "HTTP", Fields: []markers.Field{{Key: "status"}}})

// request writes both halves of one, as the middleware does.
func (f fixture) request(s *store.Session, route string, end time.Time, took time.Duration, status int) {
	f.Helper()
	m := store.Marker{Type: httpType, Name: route, Phase: markers.Start, Start: end.Add(-took), Attrs: []markers.Attr{markers.String("path", route)}}
	check(f.T, s.WriteMarker(m))
	m.Phase, m.End, m.Attrs = markers.End, end, append(m.Attrs, markers.Int("status", status))
	check(f.T, s.WriteMarker(m))
}

func (f fixture) latency(q store.Query, opts events.LatencyOptions) *events.Latency {
	f.Helper()
	src := events.ForLatency(f.Context(), f.source(q), &opts)
	basis, err := src.Basis(f.Context(), store.OfMarkers)
	check(f.T, err)
	l, err := events.NewLatency(f.Context(), src, basis, opts)
	check(f.T, err)
	return l
}

// twoVersions has 100 requests in the first ten seconds, which take 1 to 100 ms, and after a gap 20
// slower ones to another route, of which 5 fail and which end before one that never does.
func twoVersions(t *testing.T) fixture {
	f := newFixture(t, 0)
	s := f.start("1")
	check(t, s.WriteMarker(store.Marker{Name: "no request", Phase: markers.Interval, Start: at(0), End: at(10)}))
	for i := range time.Duration(100) {
		f.request(s, "/a", at(1).Add(i*50*time.Millisecond), (i+1)*time.Millisecond, 200)
	}
	check(t, s.Close())
	s = f.start("2")
	for i := range 20 {
		f.request(s, "/b", at(21), time.Second, []int{200, 404, 200, 503}[i%4])
	}
	check(t, s.WriteMarker(store.Marker{Type: httpType, Name: "/b", Phase: markers.Start, Start: at(25)}))
	check(t, s.Close())
	return f
}

func TestLatencyCountsEachRequestOnceWhereItEnded(t *testing.T) {
	t.Parallel()
	f := twoVersions(t)
	const first, second = "{100 0 10 50ms 99ms 100ms}", "{20 5 4 1s 1s 1s}" // count, errors, rate, p50, p99, max
	for _, c := range []struct {
		name, by string
		q        store.Query
		want     string
	}{
		{"a version's rate is for the time that it ran", "version", store.Query{}, "1 " + first + " 2 " + second + " "},
		{"a route's is for all that was recorded", "route", store.Query{Since: at(20)}, "/b " + second + " "},
		{"a request that ends after the window", "route", store.Query{Until: at(21)}, "/a {100 0 9.090909090909092 50ms 99ms 100ms} "},
		{"by a field", "status", store.Query{Since: at(20)}, "200 {10 0 2 1s 1s 1s} 404 {5 0 1 1s 1s 1s} 503 {5 5 1 1s 1s 1s}  {0 0 0 0s 0s 0s} "},
	} {
		var got string
		for _, line := range f.latency(c.q, events.LatencyOptions{By: c.by, Step: 10 * time.Second}).Lines {
			got += fmt.Sprint(line.Label, " ", line.LatencyStats, " ")
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}

	total := f.latency(store.Query{}, events.LatencyOptions{By: "route", Step: 10 * time.Second}).Total
	if p := total.Points; len(p) != 3 || fmt.Sprint(p[0].LatencyStats, p[2].LatencyStats) != first+" "+second || !p[1].Empty || p[0].Empty {
		t.Errorf("got the points %+v", p)
	}
	if got := fmt.Sprint(total.LatencyStats, total.Unfinished); got != "{120 5 8 60ms 1s 1s} 1" {
		t.Errorf("got the total %s", got)
	}
	if h := total.Histogram; fmt.Sprint(h[:3], h[len(h)-2:]) != "[{1ms 1.5ms 1} {1.5ms 2ms 0} {2ms 3ms 1}] [{700ms 1s 0} {1s 1.5s 20}]" {
		t.Errorf("got the histogram %v", h)
	}
}

func TestLatencyOfOtherIntervalsAndOfNothing(t *testing.T) {
	t.Parallel()
	f := twoVersions(t)
	if l := f.latency(store.Query{}, events.LatencyOptions{By: "route", Points: 10, Filter: events.MarkerFilter{Name: "no request"}}); l.Total.Max != 10*time.Second {
		t.Errorf("got %+v", l.Total)
	}
	if l := f.latency(store.Query{Name: "other"}, events.LatencyOptions{By: "route", Points: 10}); len(l.Lines)+len(l.Total.Points) != 0 {
		t.Errorf("got %+v", l)
	}
	if _, err := events.NewLatency(t.Context(), f.source(store.Query{}), analysis.Basis{}, events.LatencyOptions{Step: time.Microsecond}); !errors.Is(err, analysis.ErrTooManyPoints) {
		t.Errorf("got %v", err)
	}
}

func TestLatencyFromSummariesAgreesWithTheRecords(t *testing.T) {
	t.Parallel()
	f, random := newFixture(t, 8<<20), rand.New(rand.NewPCG(1, 2))
	for v := range 2 {
		s := f.start(fmt.Sprint(v))
		for i := range 6000 {
			took := time.Duration(float64(v+1) * 1e6 * math.Exp(random.NormFloat64()))
			f.request(s, fmt.Sprint("/", i%3), at(600*v+1).Add(time.Duration(i)*99*time.Millisecond), took, 200+300*(i%50/49))
		}
		check(t, s.Close())
	}
	questions := []events.LatencyOptions{
		{By: "route", Step: 10 * time.Minute}, {By: "version", Step: 10 * time.Minute, Filter: events.MarkerFilter{Name: "/1"}}, {By: "route", Step: 10 * time.Second},
	}
	var before []*events.Latency
	for _, opts := range questions {
		before = append(before, f.latency(store.Query{}, opts))
	}
	storetest.Flood(t, f.st, "api")

	near := func(got, want float64, share float64) bool { return math.Abs(got-want) <= share*want }
	agree := func(got, want events.LatencyStats) {
		t.Helper()
		if got.Count != want.Count || got.Errors != want.Errors || got.Max != want.Max || !near(got.Rate, want.Rate, 0.01) ||
			!near(float64(got.P50), float64(want.P50), 0.01) || !near(float64(got.P99), float64(want.P99), 0.01) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	history := store.Query{Until: at(2000)}
	for i, opts := range questions {
		got, want := f.latency(history, opts), before[i]
		if agree(got.Total.LatencyStats, want.Total.LatencyStats); len(got.Basis.Summarised) == 0 || len(got.Lines) != len(want.Lines) {
			t.Fatalf("got %d lines, from %+v", len(got.Lines), got.Basis)
		}
		for n, line := range got.Lines {
			agree(line.LatencyStats, want.Lines[n].LatencyStats)
		}
		for n, p := range got.Total.Points {
			if exact := want.Total.Points[n].LatencyStats; opts.Step > time.Minute {
				agree(p.LatencyStats, exact)
			} else if !p.Summarised || p.P50 == 0 || !near(float64(p.Count), float64(exact.Count), 0.1) {
				t.Errorf("a step within a summary has %+v, and had %+v", p, exact)
			}
		}
	}
	slowest, err := events.Slowest(t.Context(), f.source(history), &events.MarkerFilter{}, 1)
	if check(t, err); slowest[0].Duration != before[0].Total.Max || len(slowest[0].Marker.Attrs) != 2 {
		t.Errorf("the slowest is %+v", slowest)
	}
	if l := f.latency(history, events.LatencyOptions{By: "status", Step: time.Minute}); l.Total.Count > 0 || len(l.Basis.Missing) == 0 {
		t.Errorf("by a field, which summaries lack, it has %d requests from %+v", l.Total.Count, l.Basis)
	}
}

func TestARunThatEndsJustInsideAStepHasNoSpikeInItsRate(t *testing.T) {
	f := newFixture(t, 0)
	s := f.start("1")
	for i := range time.Duration(101) {
		f.request(s, "/a", at(0).Add(i*100*time.Millisecond+2*time.Millisecond), time.Millisecond, 200)
	}
	check(t, s.Close())
	points := f.latency(store.Query{}, events.LatencyOptions{Step: 5 * time.Second}).Total.Points
	if len(points) != 3 || points[2].Count != 1 || math.Abs(points[2].Rate-10) > 0.5 {
		t.Errorf("at 10 requests a second, the steps are %+v", points)
	}
}

func TestWideSummariesOfAShortHistoryStillLeaveAChart(t *testing.T) {
	f := twoVersions(t)
	for width, want := range map[time.Duration]time.Duration{time.Second: time.Second, time.Hour: time.Second, 0: 500 * time.Millisecond} {
		basis := analysis.Basis{Summarised: []analysis.Stretch{{Start: at(0), End: at(10), Width: width}}}
		l, err := events.NewLatency(t.Context(), f.source(store.Query{}), basis, events.LatencyOptions{By: events.ByRoute, Points: 69})
		if check(t, err); l.Step != want {
			t.Errorf("beside summaries of %v, 25 s are drawn in steps of %v", width, l.Step)
		}
	}
}

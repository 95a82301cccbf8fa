package analysis_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var httpType = markers.MustRegister(markers.Schema{Name: "HTTP", Fields: []markers.Field{{Key: "status"}}})

// request writes both halves of one, as the middleware does.
func (f fixture) request(s *store.Session, route string, end time.Time, took time.Duration, status int) {
	f.Helper()
	m := store.Marker{Type: httpType, Name: route, Phase: markers.Start, Start: end.Add(-took)}
	check(f.T, s.WriteMarker(m))
	m.Phase, m.End, m.Attrs = markers.End, end, []markers.Attr{markers.Int("status", status)}
	check(f.T, s.WriteMarker(m))
}

func (f fixture) latency(q store.Query, opts analysis.LatencyOptions) *analysis.Latency {
	f.Helper()
	l, err := analysis.NewLatency(f.Context(), f.source(q), opts)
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
		for _, line := range f.latency(c.q, analysis.LatencyOptions{By: c.by, Step: 10 * time.Second}).Lines {
			got += fmt.Sprint(line.Label, " ", line.LatencyStats, " ")
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}

	total := f.latency(store.Query{}, analysis.LatencyOptions{By: "route", Step: 10 * time.Second}).Total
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
	if l := f.latency(store.Query{}, analysis.LatencyOptions{By: "route", Points: 10, Filter: analysis.MarkerFilter{Name: "no request"}}); l.Total.Max != 10*time.Second {
		t.Errorf("got %+v", l.Total)
	}
	if l := f.latency(store.Query{Name: "other"}, analysis.LatencyOptions{By: "route", Points: 10}); len(l.Lines)+len(l.Total.Points) != 0 {
		t.Errorf("got %+v", l)
	}
	if _, err := analysis.NewLatency(t.Context(), f.source(store.Query{}), analysis.LatencyOptions{Step: time.Microsecond}); !errors.Is(err, analysis.ErrTooManyPoints) {
		t.Errorf("got %v", err)
	}
}

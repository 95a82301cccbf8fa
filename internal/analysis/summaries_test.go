package analysis_test

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/store"
)

// recordLong returns a store with the summaries of three long runs, and the last run's ID. In half the
// histories that still has its records.
func recordLong(t *testing.T, s *service, tripled string, from int) (f fixture, last store.SessionID) {
	f, s.profiles = newFixture(t, 4<<20), longRun
	f.record("1", s.run(0, "", 0)...)
	f.record("1", s.run(1, tripled, from)...)
	if s.r.IntN(2) == 0 {
		f.evict()
		f.record("1", s.run(2, tripled, 0)...)
		return f, 4
	}
	f.record("1", s.run(2, tripled, 0)...)
	f.evict()
	return f, 3
}

const longRun = 720

func TestFalseAlarmsAreRareInSummaries(t *testing.T) {
	t.Parallel()
	wantFewAlarms(t, simulate(t, func(f fixture, s *service) map[string]bool {
		f, last := recordLong(f.T, s, "", 0)
		_, failed := f.diff(last, 2, analysis.ByDuration).Over(0)
		return map[string]bool{"changes": len(f.changes()) > 0, "diff": failed}
	}))
}

func TestTripledFunctionIsFoundInSummaries(t *testing.T) {
	t.Parallel()
	counts := simulate(t, func(f fixture, s *service) map[string]bool {
		task, from := s.task(), s.r.IntN(longRun)
		f, last := recordLong(f.T, s, task, from)
		found, diff := f.changes(), f.diff(last, 1, analysis.ByDuration).Functions
		first := len(found) > 0 && found[0].Function == task
		return map[string]bool{
			"first": first, "alone": first && len(found) == 1, "summaries": len(found) > 0 && found[0].Width > 0,
			"dated": first && found[0].At.Sub(at((longRun+from)*secondsPerProfile)).Abs() <= found[0].Width,
			"diff":  diff[0].Name == task && diff[0].Responsible, "diff alone": diff[0].Responsible && !diff[1].Responsible,
		}
	})
	for _, claim := range []string{"summaries", "first", "alone", "dated", "diff", "diff alone"} {
		if counts[claim] < histories(t)*8/10 {
			t.Errorf("%q held in only %d", claim, counts[claim])
		}
	}
}

func (f fixture) evict() { storetest.Flood(f.T, f.st, "api") }

// daily returns a profile for each day, which gets a summary of its own.
func daily(from, to int, values stacks) (run []*store.Profile) {
	for day := from; day < to; day++ {
		run = append(run, lasting(10, profileOf(sampleCount, day*24*3600, values)))
	}
	return run
}

func TestCauseIsFoundWhenOnlySummariesAreLeft(t *testing.T) {
	t.Parallel()
	for name, c := range causeCases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1<<20)
			f.record("1", daily(0, 20, c.before)...)
			f.record("2", daily(20, 40, c.after)...)
			f.evict()
			for _, change := range f.wantCauses(c.want, at(20*24*3600)) {
				if change.Width != 24*time.Hour {
					t.Errorf("it was found in summaries of a day: %+v", change)
				}
			}
		})
	}
}

func TestSeriesSpreadsAnEvictedSummaryAndStillAddsUp(t *testing.T) {
	f := newFixture(t, 1<<20)
	var run []*store.Profile
	for hour := range 24 {
		run = append(run, lasting(10, profileOf(sampleCount, hour*3600, stacks{"m;f": 700, "m;g": 301})))
	}
	f.record("1", run...)
	f.evict()
	opts := analysis.SeriesOptions{Step: 7 * time.Minute, Function: "g"}
	src, err := f.source(store.Query{}).ForSeries(t.Context(), opts)
	check(t, err)
	s, err := analysis.NewSeries(t.Context(), src, opts)
	check(t, err)
	var sum int64
	points := s.Lines[0].Points
	for _, p := range points {
		if sum += p.Value; !p.Empty && (p.Rate < 30 || p.Rate > 30.2) {
			t.Errorf("want 30.1 a second: %+v", p)
		}
	}
	largest := slices.MaxFunc(points, func(a, b analysis.Point) int { return cmp.Compare(a.Value, b.Value) })
	if sum != 24*301 || s.Total != sum || largest.Value >= 301 || points[len(points)-1].Time.Before(at(22*3600)) {
		t.Errorf("the points add up to %d, and the largest is %+v", sum, largest)
	}
	opts.Function = "G"
	src, _ = src.ForSeries(t.Context(), opts)
	_, err = analysis.NewSeries(t.Context(), src, opts)
	if unknown, ok := errors.AsType[*analysis.UnknownFunctionError](err); !ok || !slices.Equal(unknown.Similar, []string{"g"}) {
		t.Errorf("a misspelt function gave %v", err)
	}
}

func TestRootsOfATreeAreExactThoughSummariesLackTheirPaths(t *testing.T) {
	f, values := newFixture(t, 4<<20), stacks{"m;big": 1_000_000}
	for i := range 5000 {
		values["m;a"+strconv.Itoa(i%100)+";b"+strconv.Itoa(i/100)+";leaf"] = 2
		values["m;a"+strconv.Itoa(i%100)+";b"+strconv.Itoa(i/100)+";leaf;below"] = 1
	}
	f.record("1", profileOf(sampleCount, 0, values))
	f.evict()
	calls, err := f.source(store.Query{}).ForPaths().CallTree(t.Context())
	if check(t, err); !slices.ContainsFunc(calls.Sites, func(s store.Site) bool { return s.Function == store.Remainder }) {
		t.Fatal("the summary has every path")
	}
	for opts, want := range map[analysis.TreeOptions][]analysis.Node{
		{MaxDepth: 1}:                                   {{Name: "m", Total: 1_015_000}},
		{MaxDepth: 1, Function: "leaf"}:                 {{Name: "leaf", Self: 10_000, Total: 15_000}},
		{MaxDepth: 1, Function: "leaf", Inverted: true}: {{Name: "leaf", Self: 10_000, Total: 15_000}},
		{MaxDepth: 1, Inverted: true}:                   {{Name: "big", Self: 1_000_000, Total: 1_000_000}, {Name: "leaf", Self: 10_000, Total: 10_000}, {Name: "below", Self: 5000, Total: 5000}},
	} {
		tree, err := analysis.NewTree(calls, opts)
		if check(t, err); !slices.Equal(tree.Nodes, want) {
			t.Errorf("%+v gave %v", opts, tree.Nodes)
		}
	}
}

func TestStepInTheLastSummaryIsFound(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.record("1", daily(0, 30, stacks{"f": 100, "g": 450, "h": 450})...)
	var today []*store.Profile
	for hour := range 6 {
		today = append(today, lasting(10, profileOf(sampleCount, (30*24+hour)*3600, stacks{"f": 300, "g": 450, "h": 450})))
	}
	f.record("2", today...)
	f.evict()
	if got, want := describe(f.changes()), []string{"f 720h0m0s 0.10 0.25"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRateIsEvenThoughSummariesBeginAtDifferentTimes(t *testing.T) {
	f := newFixture(t, 1<<20)
	for _, minutes := range [][2]int{{0, 1440}, {0, 720}, {720, 1440}} { // one pod restarts at noon
		var run []*store.Profile
		for minute := minutes[0]; minute < minutes[1]; minute += 20 {
			run = append(run, lasting(10, profileOf(sampleCount, 60*minute, stacks{"f": 1000})))
		}
		f.record("1", run...)
	}
	f.evict()
	s, err := analysis.NewSeries(t.Context(), f.source(store.Query{}).ForTotals(), analysis.SeriesOptions{Step: 24 * time.Hour})
	if check(t, err); math.Abs(s.Lines[0].Points[0].Rate/200-1) > 0.02 {
		t.Errorf("two pods do 100 a second each: %+v", s.Lines[0].Points)
	}
}

package analysis_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/store"
)

func every(seconds int) analysis.SeriesOptions {
	return analysis.SeriesOptions{Step: time.Duration(seconds) * time.Second}
}

func wantPoints(t *testing.T, s *analysis.Series, want ...int64) {
	t.Helper()
	var got []int64
	for _, p := range s.Lines[0].Points {
		got = append(got, p.Value)
	}
	if !slices.Equal(got, want) {
		t.Errorf("at steps of %v, got %v, want %v", s.Step, got, want)
	}
}

func TestSeriesLeavesOutWhatLiesBeforeTheWindow(t *testing.T) {
	f := newFixture(t, 0)
	f.record("1", profileOf(sampleCount, 5, stacks{"f": 5}), profileOf(sampleCount, 15, stacks{"f": 7}))
	for _, step := range []int{1, 10, 60} {
		wantPoints(t, f.series(store.Query{Since: at(10), Until: at(20)}, every(step)), 7)
	}
}

func TestSeriesOfSnapshotsIsLevelAtAnyStep(t *testing.T) {
	const gib = 1 << 30
	f := newFixture(t, 0)
	for process := range 3 { // each reports at moments of its own
		var run []*store.Profile
		for _, second := range []int{0, 3 + process, 20 + 7*process, 59} {
			run = append(run, profileOf(inUse, second, stacks{"f": gib}))
		}
		f.record("1", run...)
	}
	for _, step := range []int{1, 4, 30, 60} {
		wantPoints(t, f.series(store.Query{}, every(step)), slices.Repeat([]int64{3 * gib}, 60/step)...)
	}
}

func TestSeriesOfGrowthNeverFallsBelowZeroAndMarksTheRestart(t *testing.T) {
	f := newFixture(t, 0)
	var run []*store.Profile
	for i, v := range []int64{100, 150, 20} {
		run = append(run, lasting(9, profileOf(sampleCount, 10*i, stacks{"f": 1})), profileOf(allocated, 10*i+9, stacks{"f": v}))
	}
	f.record("1", run...)
	f.record("2", lasting(9, profileOf(sampleCount, 40, stacks{"f": 1})))
	wantPoints(t, f.series(store.Query{Type: allocated.Name}, every(10)), 100, 50, 20)

	cpu := f.series(store.Query{}, every(10))
	if s := cpu.Starts; len(s) != 2 || !s[0].Restart || !s[0].At.Equal(at(20)) || s[1].Session != 2 || s[1].NewLabels["version"] != "2" {
		t.Errorf("want a restart at 20 s and then version 2, got %+v", s)
	}
	if points := cpu.Lines[0].Points; !points[3].Empty || points[4].Empty {
		t.Errorf("nothing was recorded in the fourth step alone: %+v", points)
	}
}

func TestSeriesCountsTwinProfilesRecursionAndInlining(t *testing.T) {
	f := newFixture(t, 0)
	inlined := profileOf(sampleCount, 0, stacks{"f": 4})
	inlined.Samples[0].Stack = store.NewStack(&store.Frame{Lines: []store.Line{{Function: "inner"}, {Function: "f"}}})
	f.record("1", profileOf(sampleCount, 0, stacks{"main;f;f;f": 3, "main": 9}), inlined)
	wantPoints(t, f.series(store.Query{}, analysis.SeriesOptions{Function: "f"}), 7)
}

func TestSeriesConvertsUnitsOrRefuses(t *testing.T) {
	f := newFixture(t, 0)
	in := func(unit string, v int64) *store.Profile {
		p := profileOf(store.ValueType{Name: "cpu", Unit: unit}, 0, stacks{"f": v})
		p.Kind = store.CPU
		return p
	}
	f.record("1", in("microseconds", 10_000))
	f.record("2", in("nanoseconds", 10_000_000))
	wantPoints(t, f.series(store.Query{}, every(1)), 20_000_000)
	for _, d := range []*analysis.Diff{f.diff(1, 2, analysis.Unscaled), f.diff(2, 1, analysis.Unscaled)} {
		if d.Delta != 0 || d.Total != 10_000_000 {
			t.Errorf("the two are both 10 ms: %+v", d.Difference)
		}
	}
	f.record("3", in("bytes", 1))
	if _, err := analysis.NewSeries(t.Context(), f.source(store.Query{}), every(1)); !errors.Is(err, store.ErrAmbiguous) {
		t.Errorf("bytes were added to time: %v", err)
	}
}

func TestSeriesPasses32BitsAndNeverWraps(t *testing.T) {
	f := newFixture(t, 0)
	half := profileOf(sampleCount, 0, stacks{"f": 1 << 31})
	f.record("1", half, half)
	wantPoints(t, f.series(store.Query{}, every(1)), 1<<32)
	f.record("1", profileOf(sampleCount, 5, stacks{"f": math.MaxInt64}))
	if _, err := analysis.NewSeries(t.Context(), f.source(store.Query{}), every(1)); !errors.Is(err, store.ErrOverflow) {
		t.Errorf("got %v, want an overflow", err)
	}
}

func TestSeriesSurvivesAClockThatStepsBack(t *testing.T) {
	f := newFixture(t, 0)
	f.record("1", profileOf(sampleCount, 100, stacks{"f": 1}), profileOf(sampleCount, 50, stacks{"f": 2}), profileOf(sampleCount, 101, stacks{"f": 4}))
	wantPoints(t, f.series(store.Query{Since: at(40), Until: at(60)}, every(20)), 2)
	wantPoints(t, f.series(store.Query{}, every(60)), 2, 5)
}

func TestRateIsEvenWhereStepsAndProfilesDoNotLineUp(t *testing.T) {
	f := newFixture(t, 0)
	var run []*store.Profile
	for second := 0; second < 60; second += 3 {
		run = append(run, lasting(2, profileOf(sampleCount, second, stacks{"f": 200})))
	}
	f.record("1", run...)
	for _, p := range f.series(store.Query{}, every(7)).Lines[0].Points {
		if math.Abs(p.Rate-100) > 1e-6 {
			t.Errorf("%+v, want 100 a second", p)
		}
	}
}

func TestTinyStepIsRefused(t *testing.T) {
	f := newFixture(t, 0)
	f.record("1", profileOf(inUse, 0, stacks{"f": 1}), profileOf(inUse, 1e6, stacks{"f": 1}))
	if _, err := analysis.NewSeries(t.Context(), f.source(store.Query{}), analysis.SeriesOptions{Step: 1}); !errors.Is(err, analysis.ErrTooManyPoints) {
		t.Error(err)
	}
}

func TestCSVCellsThatASpreadsheetWouldRunStayText(t *testing.T) {
	f := newFixture(t, 0)
	for i, version := range []string{"=1+1", " @SUM(A1)", "\t-1", `a,"b"`} {
		f.record(version, profileOf(sampleCount, 0, stacks{"f": int64(i - 9)}))
	}
	var out strings.Builder
	check(t, render.WriteCSV(&out, f.series(store.Query{}, analysis.SeriesOptions{By: "version"})))
	const want = `time,value,unit,version
2020-01-01T00:00:00Z,-9,count,'=1+1
2020-01-01T00:00:00Z,-8,count,' @SUM(A1)
2020-01-01T00:00:00Z,-7,count,\t-1
2020-01-01T00:00:00Z,-6,count,"a,""b"""
`
	if out.String() != want {
		t.Error(out.String())
	}
}

func TestDrawnSeriesReachesTheEndOfItsLastProfile(t *testing.T) {
	f := newFixture(t, 0)
	f.record("1", lasting(10, profileOf(sampleCount, 0, stacks{"main": 10})), lasting(10, profileOf(sampleCount, 10, stacks{"main": 30})))
	for until, want := range map[time.Time]int{{}: 20, at(15): 15} {
		points := f.series(store.Query{Until: until}, analysis.SeriesOptions{Points: 25}).Lines[0].Points
		if last := points[len(points)-1]; len(points) != want || last.Rate != 3 || last.Value != 0 {
			t.Errorf("until %v: %d points, the last %+v", until, len(points), last)
		}
	}
}

package analysis_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

func TestLongerRunIsNoSlower(t *testing.T) {
	f := newFixture(t, 0)
	f.record("1", steady(0, 30, stacks{"f": 100, "g": 50})...)
	f.record("2", steady(30, 40, stacks{"f": 100, "g": 50})...)
	if d := f.diff(1, 2, analysis.ByDuration); d.Scale != 3 || d.Delta != 0 || len(d.Functions) > 0 {
		t.Errorf("the two are alike, second for second: %+v", d)
	}
	if d := f.diff(1, 2, analysis.Unscaled); d.Delta != 3000 || !d.Significant || d.Functions[0].Responsible {
		t.Errorf("unscaled, all is three times as much and none is the cause: %+v", d)
	}
}

func TestSingleProfilesWithNoDurationAreComparedByShare(t *testing.T) {
	f := newFixture(t, 0)
	f.record("1", profileOf(sampleCount, 0, stacks{"f": 200, "g": 900, "h": 897, "rare": 3}))
	f.record("2", profileOf(sampleCount, 0, stacks{"f": 1200, "g": 1800, "h": 1794, "rare": 18}))
	d := f.diff(2, 1, analysis.ByDuration)
	if first, last := d.Functions[0], d.Functions[3]; d.Normalization != analysis.ByTotal || first.Name != "f" || !first.Responsible || last.Name != "rare" || last.Significant {
		t.Errorf("f and rare both tripled, but rare has too few samples to tell: %+v", d)
	}
}

func TestSnapshotsAreComparedAsAverages(t *testing.T) {
	f := newFixture(t, 0)
	for session, profiles := range []int{12, 3} {
		s := f.start("1")
		for second := range profiles {
			p := profileOf(inUse, 100*session+second, stacks{"cache": int64(100+200*session) << 20, "f": 200 << 20, "g": 200 << 20})
			p.Period, p.PeriodType = 512<<10, inUse
			_, err := s.WriteProfile(p)
			check(t, err)
		}
		check(t, s.Close())
	}
	d := f.diff(2, 1, analysis.ByDuration)
	if d.Scale != 1 || len(d.Functions) != 1 || d.Functions[0].Delta != 200<<20 || !d.Functions[0].Responsible {
		t.Errorf("only the cache grew, by 200 MiB: %+v", d)
	}
}

func TestExportedDiffAddsUpThoughSamplesAreRounded(t *testing.T) {
	f := newFixture(t, 0)
	f.record("1", lasting(3, profileOf(sampleCount, 0, stacks{"a": 1, "b": 1, "c": 1, "d": 1, "e": 1, "f": 1})))
	f.record("2", lasting(1, profileOf(sampleCount, 9, stacks{"a": 5})))
	p, err := f.diff(2, 1, analysis.ByDuration).Profile(t.Context())
	check(t, err)
	var sum int64
	for _, s := range p.Samples {
		if sum += s.Values[0]; s.Values[0] < 0 != (len(s.Labels) == 1 && s.Labels[0].Key == "pprof::base") {
			t.Errorf("the base's samples, and only those, are negative and labelled: %+v", s)
		}
	}
	if sum != 3 {
		t.Errorf("got %d, want 5 less a third of 6", sum)
	}
}

// These are the samples in each second of two releases of a small service. Most of the time of normalize,
// which became nearly six times as slow, is spent in the standard library.
func TestSlowerFunctionIsTheCauseThoughOnlyItsCalleeStandsOut(t *testing.T) {
	all := []int64{12, 14, 19, 13, 12, 13, 14, 13, 10, 8, 11, 10, 10, 13, 12, 10, 10, 10, 10, 11, 16, 16, 17, 16, 19, 18, 21, 20, 20, 23, 24, 19, 15, 16, 18, 17, 18, 17, 21, 22}
	normalize := []int64{3, 1, 2, 1, 4, 2, 4, 2, 1, 1, 1, 1, 1, 0, 0, 1, 0, 1, 4, 3, 8, 7, 9, 6, 9, 6, 13, 11, 14, 15, 11, 9, 8, 8, 4, 8, 9, 5, 16, 10}
	format := []int64{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 6, 1, 2, 4, 2, 2, 5, 2, 4, 3, 4, 2, 3, 1, 0, 2, 3, 3, 5, 3}
	var run []*store.Profile
	for i := range all {
		values := stacks{"main.normalize;strconv.Itoa;strconv.format": format[i], "main.normalize;strconv.Itoa": normalize[i] - format[i]}
		for n := range all[i] - normalize[i] { // in many functions, which raises the threshold
			values["main.other;f"+strconv.Itoa(int(n)+i%8)]++
		}
		run = append(run, lasting(1, profileOf(sampleCount, i, values)))
	}
	f := newFixture(t, 0)
	f.record("1", run[:20]...)
	f.record("2", run[20:]...)
	d := f.diff(2, 1, analysis.ByDuration)
	first, second := d.Functions[0], d.Functions[1]
	if first.Name != "main.normalize" || !first.Responsible || second.Name != "strconv.Itoa" || !second.Significant || second.Responsible || !d.Significant {
		t.Errorf("want normalize as the one cause, and Itoa and the total changed with it: %+v", d)
	}
	if _, over := d.Over(0.25); !over {
		t.Error("the gate passed")
	}
}

// A run begins and ends anywhere in a bin, and the verdict must not depend on where.
func TestAShortRunOfTimestampedSamplesThatDoublesIsBeyondNoise(t *testing.T) {
	f, stack := newFixture(t, 0), stackOf("main;work")
	for i := range 8 {
		for _, samples := range []int{100, 200} {
			s, start := f.start("1"), at(100*i).Add(time.Duration(i)*137*time.Millisecond)
			for n := range samples {
				check(t, s.WriteSample(store.TimedSample{Time: start.Add(time.Duration(n) * 10 * time.Millisecond), Stack: stack}))
			}
			check(t, s.Close())
		}
		longer, base := store.SessionID(2*i+2), store.SessionID(2*i+1)
		if d := f.diff(longer, base, analysis.Unscaled); !d.Significant {
			t.Errorf("run %d: %d against %d is taken for noise", i, d.Total, d.Base)
		}
		if d := f.diff(longer, base, analysis.ByDuration); d.Significant {
			t.Errorf("run %d: the same rate, %d against %d, is taken for a change", i, d.Total, d.Base)
		}
	}
}

func TestTimeThatWasNotSampledMayChangeButIsNoCause(t *testing.T) {
	f := newFixture(t, 0)
	f.record("1", lasting(1, profileOf(sampleCount, 0, stacks{"main;pay": 1000, "[not sampled]": 20})))
	f.record("2", lasting(1, profileOf(sampleCount, 9, stacks{"main;pay": 1000, "[not sampled]": 900})))
	if d := f.diff(2, 1, analysis.ByDuration); len(d.Functions) != 1 || !d.Functions[0].Significant || d.Functions[0].Responsible {
		t.Errorf("got %+v", d.Functions)
	}
}

package analysis_test

import (
	"testing"

	"github.com/profstore/profstore/internal/analysis"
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

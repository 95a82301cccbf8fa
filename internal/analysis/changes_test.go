package analysis_test

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

var historiesFlag = flag.Int("histories", 0, "how many histories to simulate for each rate")

// histories returns how many a test simulates. Those with summaries take 20 times as long.
func histories(t *testing.T) int {
	if strings.HasSuffix(t.Name(), "InSummaries") {
		return cmp.Or(*historiesFlag, testenv.Rounds(10, 3))
	}
	return cmp.Or(*historiesFlag, testenv.Rounds(30, 10))
}

// simulate returns how many seeded histories each of a trial's claims held for.
func simulate(t *testing.T, trial func(fixture, *service) map[string]bool) map[string]int {
	counts := map[string]int{}
	for seed := range histories(t) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			for claim, held := range trial(newFixture(t, 0), newService(seed)) {
				if held {
					counts[claim]++
				}
			}
		})
	}
	t.Logf("of %d histories: %v", histories(t), counts)
	return counts
}

func TestFalseAlarmsAreRare(t *testing.T) {
	t.Parallel()
	counts := simulate(t, func(f fixture, s *service) map[string]bool {
		for n := range 3 {
			f.record(strconv.Itoa(n), s.run(n, "", 0)...)
		}
		_, failed := f.diff(3, 2, analysis.ByDuration).Over(0)
		return map[string]bool{"changes": len(f.changes()) > 0, "diff": failed}
	})
	wantFewAlarms(t, counts)
}

func wantFewAlarms(t *testing.T, counts map[string]int) {
	t.Helper()
	for command, alarms := range counts {
		if alarms > max(histories(t)*2/100, 1) { // the rate that the manual states
			t.Errorf("%s raised %d false alarms", command, alarms)
		}
	}
}

func TestTripledFunctionIsFoundOnceAndDated(t *testing.T) {
	t.Parallel()
	counts := simulate(t, func(f fixture, s *service) map[string]bool {
		task, from := s.task(), 5+s.r.IntN(profilesPerRun-10)
		f.record("1", s.run(0, "", 0)...)
		f.record("1", s.run(1, task, from)...)
		f.record("1", s.run(2, task, 0)...)
		found, diff := f.changes(), f.diff(3, 1, analysis.ByDuration).Functions[0]
		first := len(found) > 0 && found[0].Function == task
		return map[string]bool{
			"first": first, "alone": first && len(found) == 1, "diff": diff.Name == task && diff.Responsible,
			"dated": first && found[0].At.Sub(at((profilesPerRun+from)*secondsPerProfile)).Abs() <= 3*secondsPerProfile*time.Second,
		}
	})
	for _, claim := range []string{"first", "alone", "dated", "diff"} {
		if counts[claim] < histories(t)*8/10 {
			t.Errorf("%q held in only %d", claim, counts[claim])
		}
	}
}

func TestFalseAlarmsAreRareWithFewSamples(t *testing.T) {
	t.Parallel()
	wantFewAlarms(t, simulate(t, func(f fixture, s *service) map[string]bool {
		light := newLightService(s)
		f.record("1", light.run(0, 1)...)
		f.record("2", light.run(1, 1)...)
		_, failed := f.diff(2, 1, analysis.ByDuration).Over(0)
		return map[string]bool{"changes": len(f.changes()) > 0, "diff": failed}
	}))
}

func TestSlowerReleaseIsFoundWithFewSamples(t *testing.T) {
	t.Parallel()
	counts := simulate(t, func(f fixture, s *service) map[string]bool {
		light := newLightService(s)
		f.record("1", light.run(0, 1)...)
		f.record("2", light.run(1, 5)...)
		found, d := f.changes(), f.diff(2, 1, analysis.ByDuration)
		_, failed := d.Over(0.25)
		return map[string]bool{
			"changes": len(found) > 0 && found[0].Function == "main.task0", "gate": failed,
			"diff":         d.Functions[0].Name == "main.task0" && d.Functions[0].Responsible,
			"other causes": slices.ContainsFunc(d.Functions, func(f analysis.FunctionDiff) bool { return f.Responsible && f.Name != "main.task0" }),
		}
	})
	if counts["diff"] < histories(t)*8/10 || counts["gate"] < histories(t)*8/10 {
		t.Errorf("diff named the cause in %d, and failed its gate in %d", counts["diff"], counts["gate"])
	}
}

// steady returns profiles a second apart, with no noise.
func steady(from, to int, values stacks) (run []*store.Profile) {
	for second := from; second < to; second++ {
		run = append(run, lasting(1, profileOf(sampleCount, second, values)))
	}
	return run
}

var causeCases = map[string]struct {
	before, after stacks
	want          []string
}{
	"not its only caller":     {stacks{"m;wrap;f": 50, "m;g": 500, "m;h": 400}, stacks{"m;wrap;f": 150, "m;g": 500, "m;h": 400}, []string{"f"}},
	"not the library it runs": {stacks{"m;f;sort.Sort": 50, "m;g": 900}, stacks{"m;f;sort.Sort": 150, "m;g": 900}, []string{"f"}},
	"not one of its callees":  {stacks{"m;f;a": 40, "m;f;b": 20, "m;g": 900}, stacks{"m;f;a": 120, "m;f;b": 60, "m;g": 900}, []string{"f"}},
	"a library that all use": {
		stacks{"m;f": 400, "m;f;runtime.lock": 20, "m;g": 400, "m;g;runtime.lock": 20},
		stacks{"m;f": 400, "m;f;runtime.lock": 90, "m;g": 400, "m;g;runtime.lock": 90}, []string{"runtime.lock"},
	},
	"not the rest, which only fell in share": {stacks{"m;f": 600, "m;g": 400}, stacks{"m;f": 1800, "m;g": 400}, []string{"f"}},
	"one that got faster":                    {stacks{"m;f": 1800, "m;g": 400}, stacks{"m;f": 600, "m;g": 400}, []string{"f"}},
	"a new one":                              {stacks{"m;g": 500, "m;h": 400}, stacks{"m;f": 30, "m;g": 500, "m;h": 400}, []string{"f"}},
	"two at once": {
		stacks{"m;f": 50, "m;g": 90, "m;h": 400, "m;i": 400}, stacks{"m;f": 200, "m;g": 30, "m;h": 400, "m;i": 400}, []string{"f", "g"},
	},
	"none when all is busier": {stacks{"m;f": 100, "m;g": 400}, stacks{"m;f": 300, "m;g": 1200}, nil},
}

func TestCauseIsTheFunctionThatChanged(t *testing.T) {
	for name, c := range causeCases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 0)
			f.record("1", steady(0, 20, c.before)...)
			f.record("2", steady(20, 40, c.after)...)
			f.wantCauses(c.want, at(20))
		})
	}
}

// wantCauses checks what changes and diff blame on version 2, which began at a time.
func (f fixture) wantCauses(want []string, began time.Time) []analysis.Change {
	var changed, causes []string
	found := f.changes()
	for _, change := range found {
		if changed = append(changed, change.Function); !change.At.Equal(began) || !change.Began || change.NewLabels["version"] != "2" {
			f.Errorf("version 2 began it: %+v", change)
		}
	}
	for _, row := range f.diff(2, 1, analysis.ByDuration).Functions {
		if row.Responsible {
			causes = append(causes, row.Name)
		}
	}
	if !slices.Equal(changed, want) || !slices.Equal(causes, want) {
		f.Errorf("changes names %v and diff %v, want %v", changed, causes, want)
	}
	return found
}

func describe(changes []analysis.Change) (texts []string) {
	for _, c := range changes {
		texts = append(texts, fmt.Sprintf("%s %v %.2f %.2f", c.Function, c.At.Sub(at(0)), c.Before, c.After))
	}
	slices.Sort(texts)
	return texts
}

func TestRollbackIsTwoStepsAndASpikeIsNone(t *testing.T) {
	usual, slow := stacks{"f": 100, "g": 450, "h": 450}, stacks{"f": 300, "g": 450, "h": 450}
	f := newFixture(t, 0)
	f.record("1", slices.Concat(steady(0, 20, usual), steady(20, 22, slow), steady(22, 50, usual))...)
	if found := f.changes(); len(found) > 0 {
		t.Errorf("a spike gave %v", describe(found))
	}
	f = newFixture(t, 0)
	f.record("1", slices.Concat(steady(0, 40, usual), steady(40, 55, slow), steady(55, 100, usual))...)
	if got, want := describe(f.changes()), []string{"f 40s 0.10 0.25", "f 55s 0.25 0.10"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLongHistoryIsDatedByTheSessionThatBegan(t *testing.T) {
	f := newFixture(t, 0)
	f.record("1", steady(0, 1501, stacks{"f": 10, "g": 45, "h": 45})...)
	f.record("2", steady(1501, 2200, stacks{"f": 30, "g": 45, "h": 45})...)
	if got, want := describe(f.changes()), []string{"f 25m1s 0.10 0.25"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStepIsFoundInTimestampedSamples(t *testing.T) {
	f, r := newFixture(t, 0), newService(1).r
	choices := []*store.Stack{stackOf("f"), stackOf("g"), stackOf("h")}
	var timeline store.Timeline
	for ms := range 10_000 {
		stack := choices[1+r.IntN(2)]
		if r.IntN(20) < 1+2*(ms/6000) {
			stack = choices[0]
		}
		timeline.Samples = append(timeline.Samples, store.TimedSample{Time: at(0).Add(time.Duration(ms) * time.Millisecond), Stack: stack})
	}
	check(t, f.start("1").WriteTimeline(&timeline))
	if found := f.changes(); len(found) != 1 || found[0].Function != "f" || found[0].At.Sub(at(6)).Abs() > 200*time.Millisecond {
		t.Errorf("f tripled at 6 s, got %v", describe(found))
	}
}

func TestTheShareOfTimeThatWasNotSampledIsNoChange(t *testing.T) {
	f := newFixture(t, 0)
	var profiles []*store.Profile
	for second := range 40 {
		load := int64(100 + 300*(second/20))
		profiles = append(profiles, lasting(1, profileOf(sampleCount, second, stacks{"main;pay": load, "main;search": load, "[not sampled]": 100})))
	}
	if f.record("1", profiles...); len(f.changes()) > 0 {
		t.Errorf("more traffic gives %+v", f.changes())
	}
}

package store_test

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/profstore/profstore/store"
)

func TestWindowHoldsItsStartAndNotItsEnd(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	straddling := cpuAt(5, 5)
	straddling.Duration = 10 * time.Second
	record(t, st, named("api"), straddling, cpuAt(10, 100), cpuAt(15, 7), cpuAt(20, 1000))
	wantTotal(t, st, window(10, 20), 107)
	wantTotal(t, st, window(11, 20), 7)
	wantTotal(t, st, window(10, 10), 0)
	wantTotal(t, st, store.Query{Since: at(20)}, 1000)
	wantTotal(t, st, store.Query{Until: at(5).Add(1)}, 5)
	wantTotal(t, st, store.Query{Since: time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC), Until: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}, 1112)
}

func TestClockThatStepsBackHidesNothing(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	_, receipts := record(t, st, named("api"), cpuAt(100, 1), cpuAt(50, 2), cpuAt(101, 4))
	wantTotal(t, st, window(40, 60), 2)
	check(t, st.Close())
	wantTotal(t, reader(t, st.Dir()), window(40, 60), 2) // now from the index
	if receipts[0].Index >= receipts[1].Index || receipts[1].Index >= receipts[2].Index {
		t.Errorf("the indices do not give the order of writing: %v", receipts)
	}
}

func TestProfilesWithOneTimestampAreNotDuplicates(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	record(t, st, named("api"), cpuAt(1, 3), cpuAt(1, 4), cpuAt(1, 4))
	wantTotal(t, st, store.Query{}, 11)
}

func TestEmptyStackCountsInTheTotal(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	record(t, st, named("api"), profileOf(store.CPU, cpuTime, 0, stacks{"": 3, "main": 4}))
	wantAnswer(t, st, store.Query{}, stacks{"": 3, "main": 4})
}

func TestCPUComesBeforeOtherKindsAndDataNamesItsDefaultType(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	heap := &store.Profile{
		Kind: store.Heap, Types: []store.ValueType{allocated, inUse}, DefaultType: allocated.Name,
		Samples: []store.Sample{{Values: []int64{10, 20}}},
	}
	record(t, st, named("api"), heap, cpuAt(0, 1))
	wantTotal(t, st, store.Query{}, 1)
	wantTotal(t, st, store.Query{Kind: store.Heap}, 10)
	wantTotal(t, st, store.Query{Type: "inuse_space/bytes"}, 20)
}

func TestUnitsConvertOrAreRefused(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	in := func(unit string, v int64) *store.Profile {
		return profileOf(store.CPU, store.ValueType{Name: "cpu", Unit: unit}, 0, stacks{"main": v})
	}
	record(t, st, named("api"), in("microseconds", 10_000), in("nanoseconds", 10_000_000))
	wantTotal(t, st, store.Query{}, int64(20*time.Millisecond))

	record(t, st, named("api"), in("bytes", 1))
	wantError(t, errorOf(st.Merge(t.Context(), store.Query{})), store.ErrAmbiguous, "cpu/bytes", "cpu/nanoseconds")
	wantTotal(t, st, store.Query{Type: "cpu/nanoseconds"}, int64(20*time.Millisecond))
	wantTotal(t, st, store.Query{Type: "cpu/bytes"}, 1)
}

func TestMutexAndBlockAreNeverAdded(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	delay := store.ValueType{Name: "delay", Unit: "nanoseconds", Mode: store.Cumulative}
	record(t, st, named("api"), profileOf(store.Mutex, delay, 0, stacks{"main": 1}), profileOf(store.Block, delay, 1, stacks{"main": 5}))
	for _, q := range []store.Query{{}, {Type: "delay"}} {
		wantError(t, errorOf(st.CallTree(t.Context(), q)), store.ErrAmbiguous, "kind mutex", "kind block")
	}
	wantTotal(t, st, store.Query{Kind: store.Block}, 5)
}

func TestCumulativeValuesGiveTheirGrowthAcrossARestart(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	_, receipts := record(t, st, named("api"), allocatedAt(0, 100), allocatedAt(1, 150), allocatedAt(2, 20))
	for i, want := range []int64{100, 50, 20} {
		if wantTotal(t, st, window(i, i+1), want); receipts[i].Restarted != (i == 2) {
			t.Errorf("profile %d: %+v", i, receipts[i])
		}
	}
	wantTotal(t, st, store.Query{}, 170)
}

func TestOneStackFallingIsARestartEvenIfTheTotalRose(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]stacks{"fell": {"a": 9, "b": 500}, "vanished": {"b": 500}} {
		t.Run(name, func(t *testing.T) {
			st := newStore(t, 0)
			record(t, st, named("api"), profileOf(store.Heap, allocated, 0, stacks{"a": 10, "b": 10}), profileOf(store.Heap, allocated, 1, after))
			wantAnswer(t, st, window(1, 2), after)
		})
	}
}

func TestBaselineAddsNothing(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	first := allocatedAt(0, 100)
	first.Baseline = true
	record(t, st, named("api"), first, allocatedAt(1, 130))
	wantTotal(t, st, store.Query{}, 30)
}

func TestImportContinuesOnlyALaterUnfallenImportOfItsOwn(t *testing.T) {
	t.Parallel()
	labelled := imported("api")
	labelled.Labels = map[string]string{"host": "b"}
	for name, c := range map[string]struct {
		opts      store.SessionOptions
		next      *store.Profile
		want      int64
		continues store.SessionID
	}{
		"later":        {imported("api"), allocatedAt(20, 150), 50, 1},
		"earlier":      {imported("api"), allocatedAt(5, 150), 150, 0},
		"fallen":       {imported("api"), allocatedAt(20, 90), 90, 0},
		"other name":   {imported("web"), allocatedAt(20, 150), 150, 0},
		"other labels": {labelled, allocatedAt(20, 150), 150, 0},
		"a recording":  {named("api"), allocatedAt(20, 150), 150, 0},
	} {
		t.Run(name, func(t *testing.T) {
			st := newStore(t, 0)
			first, _ := record(t, st, imported("api"), allocatedAt(10, 100))
			id, receipts := record(t, st, c.opts, c.next)
			if receipts[0].Continues != c.continues {
				t.Errorf("it continues session %v, want %v", receipts[0].Continues, c.continues)
			}
			wantTotal(t, st, store.Query{Sessions: []store.SessionID{id}}, c.want)

			_, _, err := st.PruneSessions(t.Context(), first)
			check(t, err)
			wantTotal(t, st, store.Query{}, c.want)
		})
	}
}

func TestSnapshotsOfConcurrentSessionsAddUpAtAnyStep(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	for range 3 {
		record(t, st, imported("api"), inUseAt(0, 1<<30), inUseAt(5, 1<<30))
	}
	for _, q := range []store.Query{{}, window(0, 1), window(0, 10), window(5, 1000)} {
		wantTotal(t, st, q, 3<<30)
	}
}

func TestSnapshotsOfSuccessiveSessionsAverage(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	record(t, st, imported("api"), inUseAt(0, 100))
	record(t, st, imported("api"), inUseAt(1000, 300)) // the gap is not covered
	wantTotal(t, st, store.Query{}, 200)
}

func TestSnapshotWeighsAsLongAsItHolds(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	record(t, st, imported("api"), inUseAt(0, 100), inUseAt(9, 1100))
	wantTotal(t, st, store.Query{}, (9*100+1100)/10)
}

func TestSnapshotsWithinOneSecondAreNotAdded(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	soon := inUseAt(0, 100)
	soon.Time = soon.Time.Add(time.Millisecond)
	record(t, st, imported("api"), inUseAt(0, 100), inUseAt(0, 100), soon)
	wantTotal(t, st, store.Query{}, 100)
}

func TestLargeSnapshotHeldForAYearDoesNotOverflow(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	record(t, st, imported("api"), inUseAt(0, 1<<50), inUseAt(365*86400, 1<<50))
	wantTotal(t, st, store.Query{}, 1<<50)
}

func TestSumsPass32BitsAndNeverWrapAt64(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	record(t, st, named("fits"), cpuAt(0, 1<<31), cpuAt(1, 1<<31))
	wantTotal(t, st, store.Query{}, 1<<32)

	record(t, st, named("one stack"), cpuAt(0, math.MaxInt64), cpuAt(1, 1))
	wantError(t, errorOf(st.Merge(t.Context(), store.Query{Name: "one stack"})), store.ErrOverflow)
	record(t, st, named("two stacks"), profileOf(store.CPU, cpuTime, 0, stacks{"a": math.MaxInt64, "b": 1}))
	wantError(t, errorOf(st.CallTree(t.Context(), store.Query{Name: "two stacks"})), store.ErrOverflow)
	record(t, st, named("converted"), profileOf(store.CPU, store.ValueType{Name: "cpu", Unit: "hours"}, 0, stacks{"a": 1 << 40}))
	wantError(t, errorOf(st.Merge(t.Context(), store.Query{Name: "converted", Type: "cpu/nanoseconds"})), store.ErrOverflow)

	twice := cpuAt(0, math.MaxInt64)
	twice.Samples = append(twice.Samples, twice.Samples...)
	wantError(t, errorOf(start(t, st, named("one profile")).WriteProfile(twice)), store.ErrOverflow)
}

func TestEveryFieldOfAProfileComesBack(t *testing.T) {
	t.Parallel()
	binary := &store.Mapping{File: "/bin/api", BuildID: "abc", Start: 0x1000, Limit: 0x9000, Offset: 0x20, HasFunctions: true, HasInlineFrames: true}
	inlined := &store.Frame{Mapping: binary, Address: 0x1234, Folded: true, Category: "JS", Lines: []store.Line{
		{Function: "inner\xff", SystemName: "_Zinner", File: "a.cc", StartLine: 1, Line: 2, Column: 3},
		{Function: "outer", File: "b.cc", Line: 9},
	}}
	want := &store.Profile{
		Kind: "custom", Time: at(3), Duration: time.Second, Types: []store.ValueType{cpuTime, {Name: "n", Unit: "count"}}, DefaultType: "cpu",
		Samples: []store.Sample{{
			Stack:  store.NewStack(&store.Frame{Mapping: binary, Address: 0x1100}, inlined),
			Values: []int64{5, -1},
			Labels: []store.Label{{Key: "a", Value: "\xff"}, {Key: "size", Numeric: true, Number: -4, Unit: "bytes"}, {Key: "tid", Numeric: true}},
		}},
		Mappings: []*store.Mapping{binary, {File: "[vdso]"}}, PeriodType: cpuTime, Period: 10,
		Comments: []string{"z", "a"}, DocURL: "doc", DropFrames: "drop", KeepFrames: "keep",
	}
	st := newStore(t, 0)
	record(t, st, named("api"), want)
	got, err := st.Merge(t.Context(), store.Query{})
	check(t, err)
	if got.Time = got.Time.UTC(); !reflect.DeepEqual(got, want) {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}
	wantAnswer(t, st, store.Query{}, stacks{"api+0x120;outer;inner\xff": 5})
}

func TestLabelsSelectSessionsAndSamples(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	p := profileOf(store.CPU, cpuTime, 0, stacks{"a": 1, "b": 2, "c": 4})
	p.Samples[0].Labels = []store.Label{{Key: "tenant", Value: "acme"}}
	p.Samples[1].Labels = []store.Label{{Key: "tenant", Value: "bolt"}, {Key: "tid", Numeric: true, Number: 7}}
	record(t, st, store.SessionOptions{Name: "api", Labels: map[string]string{"env": "prod"}}, p)
	record(t, st, store.SessionOptions{Name: "web", Labels: map[string]string{"env": "preprod"}}, cpuAt(0, 8))
	for matcher, want := range map[string]int64{
		"env=prod": 7, "env!=prod": 8, "env=~prod": 7, "env=~.*prod": 15, "env!~p.*": 0, "env=": 0,
		"tenant=acme": 1, "tenant!=acme": 14, "tenant=~acme|bolt": 3, "tenant=": 12, "tid=7": 2, "absent=x": 0, "absent!=x": 15,
	} {
		t.Run(matcher, func(t *testing.T) { wantTotal(t, st, matching(t, matcher), want) })
	}
	wantTotal(t, st, matching(t, "env=prod", "tenant!=acme"), 6)
	wantSessions(t, st, matching(t, "tenant=acme"), 1)
	wantSessions(t, st, matching(t, "tenant=other"))

	last := []store.SessionID{store.LastSession}
	wantSessions(t, st, store.Query{Sessions: last}, 2)
	wantSessions(t, st, store.Query{Sessions: last, Name: "api"}, 1)
	wantSessions(t, st, store.Query{Sessions: append(last, 1)}, 1, 2)
}

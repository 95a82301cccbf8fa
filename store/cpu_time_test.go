package store_test

import (
	"testing"
	"time"

	"github.com/profstore/profstore/store"
)

func TestCPUTimeIsOneTypeWhateverItsSource(t *testing.T) {
	t.Parallel()
	st := open(t, t.TempDir(), nil)
	of := func(name, unit string) store.ValueType { return store.ValueType{Name: name, Unit: unit} }
	counted := of("samples", "count")
	type types = []store.ValueType
	var all int64
	for _, c := range []struct {
		name   string
		kind   store.Kind
		types  types
		period store.ValueType // with the name "interval", they are timestamped samples
		want   int64           // of samples with the values 3, 50 and 700, and a period of 7 and then 9
	}{
		{"go", store.CPU, types{counted, cpuTime}, cpuTime, 100},
		{"microseconds", store.CPU, types{of("cpu", "microseconds")}, cpuTime, 6000},
		{"node", store.Wall, types{counted, of("wall", "nanoseconds"), cpuTime}, of("wall", "nanoseconds"), 1400},
		{"speedscope", store.CPU, types{of("weight", "nanoseconds")}, of("interval", ""), 6},
		{"two clocks", store.CPU, types{counted, of("cpu-clock:u", "nanoseconds"), of("task-clock:u", "nanoseconds")}, of("interval", ""), 100},
		{"user and kernel", store.CPU, types{counted, of("cpu-clock:u", "nanoseconds"), of("cpu-clock:k", "nanoseconds")}, of("interval", ""), 1500},
		{"unnamed period", store.CPU, types{counted}, of("", "milliseconds"), 3 * (7 + 9) * 1e6},
		{"v8", store.CPU, types{counted}, of("interval", ""), 3 * (7 + 9)},
		{"cycles", store.CPU, types{counted, of("cycles", "count")}, of("cycles", "count"), 0},
		{"folded", store.CPU, types{counted}, of("", ""), 0},
		{"wall", store.Wall, types{counted}, of("wall", "nanoseconds"), 0},
	} {
		s, err := st.StartSession(store.SessionOptions{Name: c.name})
		check(t, err)
		stack, values := store.NewStack(store.NewFrame("main")), []int64{3, 50, 700}[:len(c.types)]
		for _, period := range []int64{7, 9} {
			if c.period.Name == "interval" {
				err = s.WriteSample(store.TimedSample{Sampling: &store.Sampling{Kind: c.kind, Types: c.types, Interval: time.Duration(period)}, Stack: stack, Values: values})
			} else {
				_, err = s.WriteProfile(&store.Profile{Kind: c.kind, Types: c.types, PeriodType: c.period, Period: period, Samples: []store.Sample{{Stack: stack, Values: values}}})
			}
			check(t, err)
		}
		check(t, s.Close())
		all += c.want

		q := store.Query{Name: c.name, Type: "cpu"}
		if info := sessionsOf(t, st); info[len(info)-1].HasCPUTime != (c.want > 0) {
			t.Errorf("%s: HasCPUTime is wrong", c.name)
		}
		tree, err := st.CallTree(t.Context(), q)
		if c.want == 0 {
			wantError(t, err, store.ErrNoData)
			continue
		}
		check(t, err)
		var inTerms, inRecords int64
		for term, err := range st.Terms(t.Context(), q) {
			check(t, err)
			inTerms += term.Samples[0].Values[0]
		}
		last := func(types types, values []int64) int64 {
			_, size := types[len(types)-1].Base()
			return values[len(values)-1] * size
		}
		for _, p := range collect(t, st.Profiles(t.Context(), q)) {
			inRecords += last(p.Types, p.Samples[0].Values)
		}
		for _, s := range collect(t, st.Samples(t.Context(), q)) {
			inRecords += last(s.Sampling.Types, s.Values)
		}
		if tree.Type != cpuTime || tree.Total != c.want || inTerms != c.want || inRecords != c.want {
			t.Errorf("%s: %d %v in a tree, %d in terms and %d in records, want %d", c.name, tree.Total, tree.Type, inTerms, inRecords, c.want)
		}
		own, err := st.CallTree(t.Context(), store.Query{Name: c.name})
		if check(t, err); own.Type != c.types[len(c.types)-1] {
			t.Errorf("%s: its default has become %v", c.name, own.Type)
		}
	}
	for q, want := range map[*store.Query]int64{
		{Type: "cpu"}: all, {Kind: store.CPU, Type: "cpu/seconds"}: all, {Kind: store.CPU, Sessions: []store.SessionID{1, 4, 8}}: 100 + 6 + 48,
	} {
		tree, err := st.CallTree(t.Context(), *q)
		if check(t, err); tree.Total != want || tree.Type != cpuTime || tree.Kind != store.CPU {
			t.Errorf("%+v: %d %s %v, want %d", q, tree.Total, tree.Kind, tree.Type, want)
		}
	}
	wantError(t, errorOf(st.CallTree(t.Context(), store.Query{Kind: store.CPU})), store.ErrAmbiguous, "cpu/nanoseconds")
}

func TestCPUTimeThatWallClockSamplesImplyIsNotTheDefault(t *testing.T) {
	t.Parallel()
	st := open(t, t.TempDir(), nil)
	s, err := st.StartSession(store.SessionOptions{Name: "java"})
	check(t, err)
	check(t, s.WriteTimeline(&store.Timeline{Samples: []store.TimedSample{
		{Sampling: &store.Sampling{Kind: store.Wall, Types: []store.ValueType{{Name: "wall", Unit: "nanoseconds"}}}, Values: []int64{9}},
		{Sampling: &store.Sampling{Kind: store.CPU, Types: []store.ValueType{cpuTime}, DefaultType: "wall"}, Values: []int64{4}},
	}}))
	for kind, want := range map[store.Kind]int64{"": 9, store.CPU: 4} {
		tree, err := st.CallTree(t.Context(), store.Query{Kind: kind})
		if check(t, err); tree.Total != want {
			t.Errorf("the kind %q gives %d, want %d", kind, tree.Total, want)
		}
	}
}

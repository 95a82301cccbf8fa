package querier_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	googlev1 "github.com/grafana/pyroscope/api/gen/proto/go/google/v1"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"
)

func TestTheLayoutOfAFlameGraph(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.record("api", nil, cpu(1, stacks{"a": 1, "a;b": 2, "a;c": 3}))
	graph := f.flame(&stacksRequest{ProfileTypeID: cpuID})
	got := []any{graph.Names, graph.Total, graph.MaxSelf}
	for _, level := range graph.Levels {
		got = append(got, level.Values)
	}
	f.want("the graph", got, "[[total a b c] 6 3 [0 6 0 0] [0 6 1 1] [1 2 2 2 0 3 3 3]]")
}

func (f *fixture) profile(r *querierv1.SelectMergeProfileRequest) *googlev1.Profile {
	f.Helper()
	return call(f, f.SelectMergeProfile, r) //nolint:staticcheck // clients still call it
}

// fold reads a profile as pprof does.
func (f *fixture) fold(message *googlev1.Profile) stacks {
	data, err := message.MarshalVT()
	check(f.T, err)
	p, err := profile.ParseData(data)
	check(f.T, err)
	found := stacks{}
	for _, s := range p.Sample {
		var names []string
		for _, l := range slices.Backward(s.Location) {
			names = append(names, l.Line[0].Function.Name)
		}
		found[strings.Join(names, ";")] += s.Value[0]
	}
	return found
}

func site(names ...string) *typesv1.StackTraceSelector {
	var s typesv1.StackTraceSelector
	for _, name := range names {
		s.CallSite = append(s.CallSite, &typesv1.Location{Name: name})
	}
	return &s
}

func TestFlameGraphsAndProfilesAreNarrowedAlike(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.record("api", nil, cpu(5, stacks{"early": 5}), cpu(10, stacks{
		"": 1, "a": 2, "a;b span_id=0a": 40, "a;b;a trace_id=ff": 30, "a;c": 3, "a;d;e span_id=0b": 4, "b;a": 5,
	}), cpu(20, stacks{"late": 7}))
	for _, c := range []struct {
		request *stacksRequest
		want    stacks
	}{
		{&stacksRequest{}, stacks{"": 1, "a": 2, "a;b": 40, "a;b;a": 30, "a;c": 3, "a;d;e": 4, "b;a": 5}},
		{&stacksRequest{MaxNodes: new(int64(3))}, stacks{"": 1, "a": 2, "a;b": 40, "a;b;a": 30, "a;other": 7, "other": 5}},
		{&stacksRequest{StackTraceSelector: site("a", "b")}, stacks{"a;b": 40, "a;b;a": 30}},
		{&stacksRequest{StackTraceSelector: site("c")}, stacks{}},
		{&stacksRequest{SpanSelector: []string{"0A", "0b"}}, stacks{"a;b": 40, "a;d;e": 4}},
		{&stacksRequest{TraceIdSelector: []string{"ff"}}, stacks{"a;b;a": 30}},
	} {
		r := c.request
		r.ProfileTypeID, r.Start, r.End = cpuID, ms(10), ms(20)
		f.want(fmt.Sprint("the flame graph of ", r), f.stacks(r), c.want)
		r.Format = querierv1.ProfileFormat_PROFILE_FORMAT_PPROF
		f.want(fmt.Sprint("the profile of ", r), f.fold(call(f, f.SelectMergeStacktraces, r).Pprof.Profile), c.want)
	}
	spans := call(f, f.SelectMergeSpanProfile, &querierv1.SelectMergeSpanProfileRequest{ProfileTypeID: cpuID, SpanSelector: []string{"0b"}}) //nolint:staticcheck // Grafana still calls it
	f.want("a span", spans.Flamegraph.Total, 4)
	f.want("the older call", f.fold(f.profile(&querierv1.SelectMergeProfileRequest{ProfileTypeID: cpuID, Start: ms(11)})), stacks{"late": 7})
}

func TestNegativeValuesHaveNoWidth(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.record("diff", nil, cpu(1, stacks{"a;b": -5, "a;c": 3}))
	f.want("the flame graph", f.stacks(&stacksRequest{ProfileTypeID: cpuID}), stacks{"a;c": 3})
}

func TestEachSideOfADiffIsItsOwnFlameGraph(t *testing.T) {
	t.Parallel()
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	written := make([]stacks, 20) // the first stays empty
	for i := 1; i < len(written); i++ {
		written[i] = stacks{}
		for range 1 + random.IntN(30) {
			names := make([]string, random.IntN(5))
			for depth := range names {
				names[depth] = string(rune('a' + random.IntN(3)))
			}
			written[i][strings.Join(names, ";")] += 1 + random.Int64N(9)
		}
		f.record("api", nil, cpu(i, written[i]))
	}
	sum := func(s stacks) (total int64) {
		for _, v := range s {
			total += v
		}
		return total
	}
	for i := 1; i < len(written); i++ {
		for _, limit := range []int64{1000, 5} {
			side := func(second int) *stacksRequest {
				return &stacksRequest{ProfileTypeID: cpuID, Start: ms(second), End: ms(second + 1), MaxNodes: &limit}
			}
			graph := call(f, f.Diff, &querierv1.DiffRequest{Left: side(i - 1), Right: side(i)}).Flamegraph
			left, right := decode(t, graph.Names, graph.Levels, 0, 2), decode(t, graph.Names, graph.Levels, 1, 2)
			wantLeft, wantRight := sum(written[i-1]), sum(written[i])
			f.want("totals", []int64{sum(left), sum(right), graph.LeftTicks, graph.RightTicks, graph.Total}, []int64{wantLeft, wantRight, wantLeft, wantRight, wantLeft + wantRight})
			if limit == 1000 && (!maps.Equal(left, written[i-1]) || !maps.Equal(right, written[i])) {
				t.Errorf("got %v and %v, want %v and %v", left, right, written[i-1], written[i])
			}
			var named int64
			for _, level := range graph.Levels[1:] {
				for box := range slices.Chunk(level.Values, 7) {
					if graph.Names[box[6]] != "other" {
						named++
					}
				}
			}
			if named > limit {
				t.Errorf("%d nodes, past the limit of %d", named, limit)
			}
		}
	}
}

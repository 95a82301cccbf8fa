package analysis

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/blame"
	"github.com/profstore/profstore/store"
)

// Shared returns the sessions of which both sides count some of the same samples.
func (d *Diff) Shared() []store.SessionID { return d.shared }

func (d *Diff) findShared(ctx context.Context, histories [2]*blame.History) error {
	base, own := d.sides[0].Query, d.sides[1].Query
	sessions, err := d.sides[1].sessions(ctx)
	for _, id := range slices.Sorted(maps.Keys(histories[0].Spans)) {
		a, b := histories[0].Spans[id], histories[1].Spans[id]
		if b == nil || a.Last.Before(b.First) || b.Last.Before(a.First) || sessions[id] == nil {
			continue
		}
		// Sides that ask for different values of a label of samples share profiles, and no sample.
		splitBy := func(key string) bool {
			_, ofSession := sessions[id].Labels[key]
			x, y := matchersOf(base, key), matchersOf(own, key)
			return !ofSession && len(x) > 0 && len(y) > 0 && !reflect.DeepEqual(x, y)
		}
		if !slices.ContainsFunc(sessions[id].SampleLabels, splitBy) {
			d.shared = append(d.shared, id)
		}
	}
	return err
}

func matchersOf(q store.Query, key string) []store.Matcher {
	return slices.DeleteFunc(slices.Clone(q.Labels), func(m store.Matcher) bool { return m.Key() != key })
}

// benchmarkHarnesses begin the names of the functions that run benchmarks, in Go, JMH, Criterion and Google Benchmark.
var benchmarkHarnesses = []string{"testing.(*B).", "org.openjdk.jmh.", "org/openjdk/jmh/", "criterion::", "benchmark::internal::"}

// IsBenchmark reports whether the selection was run by a benchmark harness.
func (d *Diff) IsBenchmark() bool {
	return slices.ContainsFunc(d.Top().Functions, func(f Function) bool {
		return slices.ContainsFunc(benchmarkHarnesses, func(prefix string) bool { return strings.HasPrefix(f.Name, prefix) })
	})
}

// IsAlwaysBusy reports whether both sides look like a job that runs as fast as it can: each is one
// thread that hardly waits, or a few profiles with more than that. Such a job takes the same CPU
// time per second however slow it gets.
func (d *Diff) IsAlwaysBusy() bool {
	unit, factor := store.ValueType{Unit: d.Unit}.Base()
	busy := func(tree *store.CallTree, profiled time.Duration) bool {
		cores := float64(tree.Total) * float64(factor) / float64(profiled)
		return profiled > 0 && cores >= 0.85 && (cores <= 1.15 || d.FewProfiles)
	}
	return d.Kind == store.CPU && unit == "nanoseconds" && busy(d.trees[0], d.BaseDuration) && busy(d.trees[1], d.Duration)
}

// UnscaledBase returns the base's total as it was recorded.
func (d *Diff) UnscaledBase() int64 { return d.trees[0].Total }

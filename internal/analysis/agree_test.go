package analysis_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

var randomFunctions = []string{"main", "f", "g", "h"}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// writeRandomSessions writes profiles of each mode and timestamped samples, with raw blocks
// between them to fill chunks.
func writeRandomSessions(f fixture, r *rand.Rand) {
	rows := make([]store.Sample, 12)
	for i := range rows {
		path := ""
		for range r.IntN(5) {
			path += ";" + pick(r, randomFunctions...)
		}
		rows[i] = store.Sample{Stack: stackOf(path), Labels: pick(r, nil, []store.Label{{Key: "tenant", Value: pick(r, "a", "b")}})}
	}
	sampling := &store.Sampling{Kind: store.Heap, Types: []store.ValueType{sampleCount}}
	for range 3 {
		s, grown := f.start(pick(r, "1", "2")), make([]int64, len(rows))
		for second := r.IntN(40); second < 90; second += r.IntN(6) {
			if r.IntN(10) == 0 {
				clear(grown)
			}
			p := &store.Profile{Kind: store.Heap, Time: at(second).Add(time.Duration(r.IntN(3)) * 300 * time.Millisecond), Types: []store.ValueType{sampleCount, allocated, inUse}}
			for i, row := range rows {
				grown[i] += r.Int64N(1000)
				row.Values = []int64{r.Int64N(50) - 5, grown[i], r.Int64N(1 << 30)}
				p.Samples = append(p.Samples, row)
			}
			row := pick(r, rows...)
			_, err := s.WriteProfile(p)
			_, appendErr := s.Append(make([]byte, r.IntN(2<<10)))
			timed := store.TimedSample{Sampling: sampling, Time: p.Time, Stack: row.Stack, Labels: row.Labels, Values: []int64{r.Int64N(9)}}
			check(f.T, errors.Join(err, appendErr, s.WriteTimeline(&store.Timeline{Samples: []store.TimedSample{timed}})))
		}
		check(f.T, s.Close())
	}
}

func randomSource(f fixture, r *rand.Rand) analysis.Source {
	src := f.source(store.Query{Type: pick(r, sampleCount, allocated, inUse).Name, Sessions: pick(r, nil, nil, []store.SessionID{1, store.LastSession})})
	if since := r.IntN(80); r.IntN(3) > 0 {
		src.Query.Since, src.Query.Until = at(since), at(since+1+r.IntN(60))
	}
	if text := pick(r, "", "", "tenant=a", "tenant!=b", "version=~1|3"); text != "" {
		m, err := store.ParseMatcher(text)
		check(f.T, err)
		src.Query.Labels = []store.Matcher{m}
	}
	var err error
	src.Filter, err = callpath.NewFilter(strings.Fields(pick(r, "", "", "^[fg]$")), strings.Fields(pick(r, "", "", "h")))
	check(f.T, err)
	return src
}

// totals has the total of each function, and under "" that of all.
type totals map[string]int64

func (t totals) withoutZeros() totals {
	maps.DeleteFunc(t, func(_ string, v int64) bool { return v == 0 })
	return t
}

func exportTotals(t *testing.T, src analysis.Source) totals {
	merged, err := src.Profile(t.Context())
	check(t, err)
	var file bytes.Buffer
	check(t, pprof.Write(&file, merged))
	p, err := profile.Parse(&file)
	check(t, err)
	got := totals{}
	for _, s := range p.Sample {
		names := map[string]bool{"": true}
		for _, l := range s.Location {
			names[l.Line[0].Function.Name] = true
		}
		for name := range names {
			got[name] += s.Value[0]
		}
	}
	return got.withoutZeros()
}

func treeTotals(t *testing.T, calls *store.CallTree, inverted bool) totals {
	tree, err := analysis.NewTree(calls, analysis.TreeOptions{Inverted: inverted})
	check(t, err)
	got := totals{"": tree.Total}
	var path []string
	for _, n := range tree.Nodes {
		if path = path[:n.Depth]; !slices.Contains(path, n.Name) {
			got[n.Name] += n.Total
		}
		path = append(path, n.Name)
	}
	return got.withoutZeros()
}

// agreedTotals returns what top says, having checked the other reports against it.
func agreedTotals(t *testing.T, src analysis.Source, r *rand.Rand) totals {
	opts := analysis.SeriesOptions{Step: pick(r, 700*time.Millisecond, 7*time.Second, time.Hour), By: pick(r, "", "tenant", "version", "session")}
	calls, err := src.CallTree(t.Context())
	if errors.Is(err, store.ErrNoData) {
		if _, err := analysis.NewSeries(t.Context(), src, opts); !errors.Is(err, store.ErrNoData) {
			t.Errorf("%+v: top has no data, and series says %v", src.Query, err)
		}
		return nil
	}
	check(t, err)
	want := totals{"": calls.Total}
	for _, f := range analysis.NewTop(calls).Functions {
		want[f.Name] = f.Total
	}
	want.withoutZeros()
	for name, got := range map[string]totals{"pprof": exportTotals(t, src), "tree": treeTotals(t, calls, false), "inverted": treeTotals(t, calls, true)} {
		if !maps.Equal(got, want) {
			t.Errorf("%+v: top has %v, and %s %v", src.Query, want, name, got)
		}
	}
	for _, opts.Function = range slices.Sorted(maps.Keys(want)) {
		s, err := analysis.NewSeries(t.Context(), src, opts)
		check(t, err)
		var sum int64
		for _, line := range s.Lines {
			for _, p := range line.Points {
				sum += p.Value
			}
		}
		off := s.Total - want[opts.Function]
		const rounding = 12/2 + 1 // top rounds the average of each stack, and series their sum
		if s.Averaged && max(off, -off) > rounding || !s.Averaged && (off != 0 || sum != s.Total) {
			t.Errorf("%+v, %+v: top has %d, and series %d in points that add up to %d", src.Query, opts, want[opts.Function], s.Total, sum)
		}
	}
	return want
}

func TestTopSeriesTreeAndExportAgreeWhateverTheChunkSize(t *testing.T) {
	for seed := range uint64(testenv.Rounds(4, 1)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			var answers [2][]totals
			for i, budget := range []int64{1 << 20, 1 << 30} {
				f, r := newFixture(t, budget), rand.New(rand.NewPCG(seed, 0))
				writeRandomSessions(f, r)
				if stats, err := f.st.Stats(t.Context()); err != nil || i == 0 && stats.Chunks < 3 {
					t.Fatalf("too few chunks to show anything: %+v, %v", stats, err)
				}
				for range 30 {
					answers[i] = append(answers[i], agreedTotals(t, randomSource(f, r), r))
				}
			}
			if !slices.EqualFunc(answers[0], answers[1], maps.Equal) {
				t.Errorf("small chunks give\n%v\nand large ones\n%v", answers[0], answers[1])
			}
		})
	}
}

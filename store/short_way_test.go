package store_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// An event that is like the one before takes a shorter way, which remembers a chunk's numbers for it.
func TestRunsOfLikeEventsAreReadBackAcrossChunks(t *testing.T) {
	t.Parallel()
	st := newStore(t, 8<<20)
	s, random := start(t, st, named("api")), rand.New(rand.NewPCG(1, 2))
	stacks := []*store.Stack{nil}
	for i := range 200 { // so that their numbers pass one byte
		stacks = append(stacks, store.NewStack(store.NewFrame("main"), store.NewFrame(fmt.Sprint("f", i))))
	}
	wall := &store.Sampling{Kind: store.Wall, Types: []store.ValueType{{Name: "a", Unit: "count"}, {Name: "b", Unit: "count"}}}
	describeSample := func(s store.TimedSample) string {
		leaf := ""
		if s.Stack != nil {
			leaf = s.Stack.Frame.Lines[0].Function
		}
		return fmt.Sprint(s.Time.UnixNano(), s.Sampling != nil && s.Sampling.Kind == store.Wall, s.Thread.ID, leaf, s.Values, s.Labels)
	}
	var wantSamples, wantMarkers []string
	sample, m := store.TimedSample{Thread: &store.Thread{ID: 1}, Values: []int64{1}}, store.Marker{}
	for i := range 20_000 {
		switch random.IntN(24) {
		case 0:
			sample.Thread.ID = random.Int64N(3) + 1
		case 1:
			sample.Sampling, sample.Values = wall, []int64{int64(i), 2}
		case 2:
			sample.Sampling, sample.Values = nil, []int64{int64(i)}
		case 3:
			sample.Labels = []store.Label{{Key: "k", Value: fmt.Sprint(i % 3)}}[:i%2]
		case 4, 5, 6, 7:
			sample.Stack = stacks[random.IntN(len(stacks))]
		case 8, 9:
			m.Name = fmt.Sprint("name", random.IntN(200))
		case 10:
			m.Type = []*markers.Type{nil, markers.Text}[i%2]
		}
		sample.Time = time.Now().Add(time.Duration(random.Int64N(1<<random.IntN(59))) * time.Duration(1-i%2*2))
		m.Attrs = []markers.Attr{markers.String("name", strings.Repeat("x", random.IntN(1+i%20*8)))}
		check(t, s.WriteSample(sample))
		check(t, s.Mark(m.Type, m.Name, m.Attrs...))
		wantSamples, wantMarkers = append(wantSamples, describeSample(sample)), append(wantMarkers, fmt.Sprint(m.Type.Name(), m.Name, m.Attrs))
	}
	for got, err := range st.Samples(t.Context(), store.Query{}) {
		if check(t, err); describeSample(got) != wantSamples[0] {
			t.Fatalf("got %s, want %s", describeSample(got), wantSamples[0])
		}
		wantSamples = wantSamples[1:]
	}
	for got, err := range st.Markers(t.Context(), store.Query{}) {
		if check(t, err); fmt.Sprint(got.Type.Name(), got.Name, got.Attrs) != wantMarkers[0] || time.Since(got.Start).Abs() > time.Hour {
			t.Fatalf("got %+v, want %s", got, wantMarkers[0])
		}
		wantMarkers = wantMarkers[1:]
	}
	if chunks := statsOf(t, st).Chunks; len(wantSamples)+len(wantMarkers) > 0 || chunks < 3 {
		t.Errorf("%d samples and %d markers are missing from %d chunks", len(wantSamples), len(wantMarkers), chunks)
	}
}

package folded_test

import (
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/formats/folded"
	"github.com/profstore/profstore/store"
)

func sampleOf(v int64, frames ...*store.Frame) store.Sample {
	return store.Sample{Stack: store.NewStack(frames...), Values: []int64{v, 1000}}
}

func profileOf(samples ...store.Sample) *store.Profile {
	return &store.Profile{Types: []store.ValueType{{Name: "shown"}, {Name: "other"}}, DefaultType: "shown", Samples: samples}
}

func TestWriteKeepsEachFrameOneFrameAndTheTotalWhole(t *testing.T) {
	main := store.NewFrame("main")
	var got strings.Builder
	err := folded.Write(&got, profileOf(
		sampleOf(1, main, store.NewFrame("x;y")),
		sampleOf(2, main, store.NewFrame("two\nlines 7")),
		sampleOf(5, &store.Frame{Lines: []store.Line{{Function: "inner"}, {Function: "outer"}}}),
		sampleOf(3),
		sampleOf(0, store.NewFrame("unsampled")),
		sampleOf(1<<31, main), sampleOf(1<<31, store.NewFrame("main")),
	))
	want := `<empty> 3
main 4294967296
main;two\nlines 7 2
main;x:y 1
outer;inner 5
`
	if err != nil || got.String() != want {
		t.Errorf("got %v and\n%swant\n%s", err, &got, want)
	}
}

func TestWriteReportsOverflow(t *testing.T) {
	if err := folded.Write(io.Discard, profileOf(sampleOf(math.MaxInt64), sampleOf(1))); !errors.Is(err, store.ErrOverflow) {
		t.Errorf("got %v", err)
	}
}

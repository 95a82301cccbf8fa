package events_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/store"
)

func TestPercentilesOfSummariesAndMarkersTogether(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var mixed, whole events.MarkerSummary
		for range 1 + r.IntN(150) {
			d := time.Duration(r.IntN(50))
			m := store.Marker{Name: "m", Start: at(0), End: at(0).Add(d)}
			if whole.Add(&m); r.IntN(2) == 0 {
				mixed.Add(&m)
			} else {
				mixed.AddStats(&store.MarkerStats{Name: "m", Count: 1, Timed: 1, Min: d, Max: d, Total: d, Durations: []store.DurationCount{{Duration: d, Count: 1}}})
			}
		}
		figures := func(g events.MarkerGroup) [5]time.Duration {
			return [...]time.Duration{time.Duration(g.Timed), g.P50, g.P99, g.Max, g.Total}
		}
		if got, want := figures(mixed.Groups()[0]), figures(whole.Groups()[0]); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

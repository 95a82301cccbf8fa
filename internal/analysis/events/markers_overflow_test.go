package events_test

import (
	"math"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/store"
)

func TestTotalsOfDurationsDoNotWrap(t *testing.T) {
	var summary events.MarkerSummary
	var overhead analysis.OverheadStats
	start, end := time.Unix(1, 0), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	for n := range 5 {
		summary.Add(&store.Marker{Name: "long", Start: start, End: end})
		overhead.Add(&store.Overhead{Interval: end.Sub(start)})
		if g := summary.Groups()[0]; g.TotalOverflows != (n >= 2) || g.TotalOverflows != (g.Total == math.MaxInt64) || overhead.Interval.Sum != g.Total {
			t.Errorf("after %d: got %+v and %+v", n+1, g, overhead.Interval)
		}
	}
}

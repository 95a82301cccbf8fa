package page

import (
	"maps"
	"testing"
	"time"
)

// Two summaries that meet inside a step would otherwise each give it a whole step's worth, which looks like a burst.
func TestASummaryIsSpreadByItsTimeInEachStep(t *testing.T) {
	x := axis{start: time.Unix(100, 0), step: 4 * time.Second, steps: 4}
	for _, c := range []struct {
		from, to int64
		want     map[int]float64
	}{
		{101, 109, map[int]float64{0: 0.375, 1: 0.5, 2: 0.125}},
		{105, 105, map[int]float64{1: 1}},
		{92, 124, map[int]float64{0: 0.375, 1: 0.125, 2: 0.125, 3: 0.375}},
	} {
		if got := maps.Collect(x.spread(time.Unix(c.from, 0), time.Unix(c.to, 0))); !maps.Equal(got, c.want) {
			t.Errorf("from %d to %d: %v", c.from, c.to, got)
		}
	}
}

package folded

import (
	"math"

	"github.com/profstore/profstore/store"
)

// The store holds whole numbers. So counts with fractions get a second type in a finer unit, which
// keeps their proportions. The first has them rounded, and still adds up with other folded stacks.
const weightType = "weight"

var fineUnits = [...]struct {
	name  string
	scale float64
}{{"millionths", 1e6}, {"trillionths", 1e12}}

// fineUnit returns the unit for these sums, or "" if they are whole or so large that no fraction matters.
func fineUnit(counts []int64, fractions []float64) (name string, scale float64) {
	var magnitudes float64
	whole := true
	for path, count := range counts {
		magnitudes += math.Abs(float64(count) + fractions[path])
		off := math.Abs(fractions[path] - math.Round(fractions[path]))
		whole = whole && off <= 1e-12*math.Abs(float64(count)+fractions[path]) // 0.1 ten times over is not quite 1
	}
	switch {
	case whole || magnitudes > 1e12:
		return "", 0
	case magnitudes < 1:
		return fineUnits[1].name, fineUnits[1].scale
	}
	return fineUnits[0].name, fineUnits[0].scale
}

// Count returns the count that a text gave a sample of p, with its fraction. ok is false if the text
// has no counts, but values that it has given a unit.
func Count(p *store.Profile, s *store.Sample) (whole int64, fraction float64, ok bool) {
	last := len(p.Types) - 1
	for _, unit := range fineUnits {
		if p.Types[last].Unit == unit.name {
			return 0, float64(s.Values[last]) / unit.scale, true
		}
	}
	return s.Values[0], 0, last == 0
}

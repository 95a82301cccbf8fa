package invalid

import (
	"cmp"
	"math"

	"github.com/profstore/profstore/markers"
)

// These rules hold for an event whether it is written alone or in a timeline. Each returns nil for a
// valid one.

const maxSampleLabels = 1 << 10

// Sample tests how many values and labels a sample has.
func Sample(values, types, labels int) error {
	if values != types {
		return Errorf("sample: it has %d values for %d types", values, types)
	}
	if labels > maxSampleLabels {
		return TooLarge("labels on a sample", labels, maxSampleLabels)
	}
	return nil
}

// TimedSample is Sample for one that may leave its values out.
func TimedSample(values, types, labels int) error {
	return Sample(cmp.Or(values, types), types, labels)
}

// Counter tests a counter's name and level.
func Counter(name string, value float64) error {
	switch {
	case name == "":
		return Errorf("counter: it has no name")
	case math.IsNaN(value) || math.IsInf(value, 0):
		return Errorf("counter value: it is not a finite number")
	}
	return nil
}

// Phase tests a marker's phase.
func Phase(p markers.Phase) error {
	if p > markers.End {
		return Errorf("marker: its phase is %d", int(p))
	}
	return nil
}

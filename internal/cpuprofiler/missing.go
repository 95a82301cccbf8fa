package cpuprofiler

import (
	"slices"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/store"
)

// Samples are a little off the kernel's count by chance: each thread may be up to a period ahead or
// behind. Only a shortfall beyond both of these is made up for.
const (
	toleratedShare = 0.03
	toleratedTime  = 3 * period
)

var (
	notSampled = store.NewStack(store.NewFrame(conventions.NotSampled))
	estimated  = store.Label{Key: conventions.CPUTimeLabel, Value: conventions.Estimated}
)

// A shortfall is the CPU time that earlier profiles lacked beyond the tolerated share, and that was too little to add
// to any one of them. In a mostly idle program that is a third of all: Go's monitor thread has no timer, and the
// kernel looks at the others' only on a tick.
type shortfall time.Duration

// addMissing adds what the samples lack of the CPU time that the kernel counted, labelled as an
// estimate. If the samples are typical of the whole, each stack gets its share. Otherwise nothing is
// known of where the time went.
func (owed *shortfall) addMissing(samples []store.Sample, counted time.Duration, typical func() bool) []store.Sample {
	var count int64
	for _, s := range samples {
		count += s.Values[0]
	}
	missing, tolerated := counted-time.Duration(count)*period, time.Duration(toleratedShare*float64(counted))
	if missing <= max(toleratedTime, tolerated) {
		// A surplus pays off what is owed, but must not hide a later shortfall.
		all := max(time.Duration(*owed)+missing-min(max(missing, 0), tolerated), -toleratedTime)
		if *owed = shortfall(all); all <= toleratedTime {
			return samples
		}
		*owed = 0
		return append(samples, unsampled(all))
	}
	if count == 0 || !typical() {
		return append(samples, unsampled(missing))
	}
	for _, s := range samples {
		samples = append(samples, store.Sample{
			Stack: s.Stack, Values: []int64{0, int64(missing) / count * s.Values[0]}, Labels: append(slices.Clip(s.Labels), estimated),
		})
	}
	return samples
}

func unsampled(d time.Duration) store.Sample {
	return store.Sample{Stack: notSampled, Values: []int64{0, int64(d)}, Labels: []store.Label{estimated}}
}

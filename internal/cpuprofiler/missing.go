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

// addMissing adds what the samples lack of the CPU time that the kernel counted, labelled as an
// estimate. If the samples are typical of the whole, each stack gets its share. Otherwise nothing is
// known of where the time went.
func addMissing(samples []store.Sample, counted time.Duration, typical func() bool) []store.Sample {
	var count int64
	for _, s := range samples {
		count += s.Values[0]
	}
	missing := counted - time.Duration(count)*period
	if missing <= max(toleratedTime, time.Duration(toleratedShare*float64(counted))) {
		return samples
	}
	if count == 0 || !typical() {
		return append(samples, store.Sample{Stack: notSampled, Values: []int64{0, int64(missing)}, Labels: []store.Label{estimated}})
	}
	for _, s := range samples {
		samples = append(samples, store.Sample{
			Stack: s.Stack, Values: []int64{0, int64(missing) / count * s.Values[0]}, Labels: append(slices.Clip(s.Labels), estimated),
		})
	}
	return samples
}

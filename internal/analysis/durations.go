package analysis

import (
	"math"
	"slices"
	"sort"
	"sync"
	"time"
)

// durations are lengths of time, of which percentiles are asked.
type durations struct {
	exact []time.Duration
	most  time.Duration
}

func (d *durations) add(took time.Duration) {
	d.exact, d.most = append(d.exact, took), max(d.most, took)
}

func (d *durations) addAll(other *durations) {
	d.exact, d.most = append(d.exact, other.exact...), max(d.most, other.most)
}

// percentiles returns the 50th and the 99th by nearest rank, or 0 of nothing.
func (d *durations) percentiles() (p50, p99 time.Duration) {
	if len(d.exact) == 0 {
		return 0, 0
	}
	slices.Sort(d.exact)
	nearestRank := func(percent int) time.Duration { return d.exact[(len(d.exact)*percent+99)/100-1] }
	return nearestRank(50), nearestRank(99)
}

// A DurationBucket counts the lengths of time in [From, To).
type DurationBucket struct {
	From  time.Duration `json:"from_ns"`
	To    time.Duration `json:"to_ns"`
	Count int64         `json:"count"`
}

// bucketBounds are round, with six to each power of ten.
var bucketBounds = sync.OnceValue(func() []time.Duration {
	bounds := []time.Duration{math.MinInt64, 0}
	for tenth := 100 * time.Nanosecond; tenth < math.MaxInt64/100; tenth *= 10 {
		bounds = append(bounds, 10*tenth, 15*tenth, 20*tenth, 30*tenth, 50*tenth, 70*tenth)
	}
	return append(bounds, math.MaxInt64)
})

// histogram returns the buckets from the first that has any to the last.
func (d *durations) histogram() []DurationBucket {
	bounds := bucketBounds()
	counts, first, last := make([]int64, len(bounds)-1), len(bounds), -1
	for _, took := range d.exact {
		i := sort.Search(len(counts)-1, func(i int) bool { return took < bounds[i+1] })
		counts[i], first, last = counts[i]+1, min(first, i), max(last, i)
	}
	buckets := []DurationBucket{}
	for i := first; i <= last; i++ {
		buckets = append(buckets, DurationBucket{bounds[i], bounds[i+1], counts[i]})
	}
	return buckets
}

package events

import (
	"maps"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/profstore/profstore/store"
)

// durations are lengths of time, of which percentiles are asked.
type durations struct {
	exact   []time.Duration
	rounded map[time.Duration]int // how many took within 1% of each, by summaries
	count   int
	most    time.Duration
}

func (d *durations) grow(count int, most time.Duration) {
	if count > 0 && (d.count == 0 || most > d.most) {
		d.most = most
	}
	d.count += count
}

func (d *durations) add(took time.Duration) {
	d.exact = append(d.exact, took)
	d.grow(1, took)
}

func (d *durations) addRounded(took time.Duration, count int) {
	if d.rounded == nil {
		d.rounded = map[time.Duration]int{}
	}
	d.rounded[took] += count
}

func (d *durations) addStats(stats *store.MarkerStats) {
	for _, bucket := range stats.Durations {
		d.addRounded(min(max(bucket.Duration, stats.Min), stats.Max), int(bucket.Count))
	}
	d.grow(int(stats.Timed), stats.Max)
}

func (d *durations) addAll(other *durations) {
	for took, count := range other.rounded {
		d.addRounded(took, count)
	}
	d.exact = append(d.exact, other.exact...)
	d.grow(other.count, other.most)
}

// percentiles returns the 50th and the 99th by nearest rank, or 0 of nothing.
func (d *durations) percentiles() (p50, p99 time.Duration) {
	if d.count == 0 {
		return 0, 0
	}
	slices.Sort(d.exact)
	rounded := slices.Sorted(maps.Keys(d.rounded))
	at := func(percent int) time.Duration {
		rank := (d.count*percent + 99) / 100 // among those that have not been passed
		for _, took := range rounded {
			shorter, _ := slices.BinarySearch(d.exact, took)
			if rank <= shorter {
				break
			}
			if rank -= d.rounded[took]; rank <= shorter {
				return took
			}
		}
		if rank > len(d.exact) {
			return d.most
		}
		return d.exact[rank-1]
	}
	return at(50), at(99)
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
	add := func(took time.Duration, count int) {
		i := sort.Search(len(counts)-1, func(i int) bool { return took < bounds[i+1] })
		counts[i], first, last = counts[i]+int64(count), min(first, i), max(last, i)
	}
	for _, took := range d.exact {
		add(took, 1)
	}
	for took, count := range d.rounded {
		add(took, count)
	}
	buckets := []DurationBucket{}
	for i := first; i <= last; i++ {
		buckets = append(buckets, DurationBucket{bounds[i], bounds[i+1], counts[i]})
	}
	return buckets
}

package firefox

import (
	"math"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// Times in a file are milliseconds since its start, which is in milliseconds since 1970.
const (
	latestMilliseconds = 9e12 // in 2255, when nanoseconds still fit 64 bits
	yearMilliseconds   = 365 * 24 * 60 * 60 * 1000
)

// A clock is the start of a file or of one of its processes.
type clock float64

// time returns the time that is ms after the start.
func (p *parser) time(start clock, ms float64, what string) time.Time {
	earliest := 0.0
	if start < yearMilliseconds { // it is no date, and giveDate will move it
		earliest = -yearMilliseconds
	}
	switch sum := float64(start) + ms; {
	case isNull(ms) || math.IsInf(ms, 0):
		p.fail("its %s is missing or not a number", what)
	case sum < earliest || sum > latestMilliseconds || math.Abs(ms) > latestMilliseconds:
		p.fail("its %s, %g ms after a start at %g ms, is not between 1970 and 2255", what, ms, start)
	default:
		whole, fraction := math.Modf(float64(start))
		return time.UnixMilli(int64(whole)).Add(duration(fraction)).Add(duration(ms))
	}
	return time.Time{}
}

func duration(ms float64) time.Duration { return time.Duration(math.Round(ms * 1e6)) }

func milliseconds(d time.Duration) float64 { return float64(d) / 1e6 }

// giveDate moves a recording that has no real start, as one that the Profiler converted may not.
func (p *parser) giveDate(start time.Time) {
	var first, last time.Time
	eachTime(&p.Timeline, func(t *time.Time) {
		if first.IsZero() || t.Before(first) {
			first = *t
		}
		if t.After(last) {
			last = *t
		}
	})
	if p.own == nil && !formats.IsDate(last) {
		eachTime(&p.Timeline, func(t *time.Time) { *t = start.Add(t.Sub(first)) })
	}
}

// eachTime visits the times that are set.
func eachTime(t *store.Timeline, visit func(*time.Time)) {
	set := func(times ...*time.Time) {
		for _, at := range times {
			if !at.IsZero() {
				visit(at)
			}
		}
	}
	for i := range t.Samples {
		set(&t.Samples[i].Time)
	}
	for i := range t.Markers {
		set(&t.Markers[i].Start, &t.Markers[i].End)
	}
	for i := range t.Counters {
		set(&t.Counters[i].Time)
	}
	for i := range t.Pauses {
		set(&t.Pauses[i].Start, &t.Pauses[i].End)
	}
	for i := range t.Overheads {
		set(&t.Overheads[i].Time)
	}
}

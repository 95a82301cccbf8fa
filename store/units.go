package store

import (
	"math"
	"time"
)

// A unit is a multiple of the finest unit of its family. Units of one family convert.
type unit struct {
	family string
	size   uint64
}

var knownUnits = func() map[string]unit {
	units := map[string]unit{}
	add := func(family string, size uint64, names ...string) {
		for _, name := range names {
			units[name] = unit{family, size}
		}
	}
	add("nanoseconds", uint64(time.Nanosecond), "nanoseconds", "nanosecond", "ns")
	add("nanoseconds", uint64(time.Microsecond), "microseconds", "microsecond", "us", "µs")
	add("nanoseconds", uint64(time.Millisecond), "milliseconds", "millisecond", "ms")
	add("nanoseconds", uint64(time.Second), "seconds", "second", "sec", "s")
	add("nanoseconds", uint64(time.Minute), "minutes", "minute")
	add("nanoseconds", uint64(time.Hour), "hours", "hour")
	add("bytes", 1, "bytes", "byte")
	add("bytes", 1<<10, "kilobytes", "kilobyte", "kb") // powers of two, as in pprof
	add("bytes", 1<<20, "megabytes", "megabyte", "mb")
	add("bytes", 1<<30, "gigabytes", "gigabyte", "gb")
	return units
}()

func unitOf(name string) unit {
	if u, ok := knownUnits[name]; ok {
		return u
	}
	return unit{family: name, size: 1}
}

// Base returns the finest unit that t's converts to, such as "nanoseconds" or "bytes",
// and how many of those make one of t's.
func (t ValueType) Base() (unit string, factor int64) {
	u := unitOf(t.Unit)
	return u.family, int64(u.size)
}

// convert returns v in another unit, rounded down, or 0 if the two do not convert.
func convert(v int64, from, to string) int64 {
	a, b := unitOf(from), unitOf(to)
	if a.family != b.family || v < 0 || v > math.MaxInt64/int64(a.size) {
		return 0
	}
	return v * int64(a.size) / int64(b.size)
}

// Package units converts between units of time, and between units of size.
package units

import (
	"math"
	"time"
)

// A Unit is a multiple of the finest unit of its family. Units of one family convert.
type Unit struct {
	Family string
	Size   uint64
}

var knownUnits = func() map[string]Unit {
	units := map[string]Unit{}
	add := func(family string, size uint64, names ...string) {
		for _, name := range names {
			units[name] = Unit{family, size}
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

// Of returns the unit with a name.
func Of(name string) Unit {
	if u, ok := knownUnits[name]; ok {
		return u
	}
	return Unit{Family: name, Size: 1}
}

// Convert returns v in another unit, rounded down, or 0 if the two do not convert.
func Convert(v int64, from, to string) int64 {
	a, b := Of(from), Of(to)
	if a.Family != b.Family || v < 0 || v > math.MaxInt64/int64(a.Size) {
		return 0
	}
	return v * int64(a.Size) / int64(b.Size)
}

package term

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

type step struct {
	size   float64
	suffix string
}

var (
	timeSteps = []step{{1, "ns"}, {1e3, "µs"}, {1e6, "ms"}, {1e9, "s"}, {60e9, "min"}, {3600e9, "h"}, {86400e9, "d"}}
	byteSteps = []step{{1, "B"}, {1 << 10, "KiB"}, {1 << 20, "MiB"}, {1 << 30, "GiB"}, {1 << 40, "TiB"}, {1 << 50, "PiB"}}
)

// scaled returns v to about three digits, in the largest step that it reaches.
func scaled(v float64, steps []step) string {
	if v == 0 {
		return "0"
	}
	chosen := steps[0]
	for _, s := range steps {
		// Seconds are easier to compare than minutes, so they go on up to 1000.
		if math.Abs(v) >= s.size && (s.suffix != "min" || math.Abs(v) >= 1000e9) {
			chosen = s
		}
	}
	v /= chosen.size
	digits := 0
	if abs := math.Abs(v); abs < 100 && v != math.Trunc(v) {
		digits = 1
		if abs < 10 {
			digits = 2
		}
	}
	return strconv.FormatFloat(v, 'f', digits, 64) + " " + chosen.suffix
}

// Duration formats a length of time.
func Duration(d time.Duration) string { return scaled(float64(d), timeSteps) }

// Bytes formats a size.
func Bytes[N int64 | uint64](n N) string {
	if n == 0 {
		return "0 B"
	}
	return scaled(float64(n), byteSteps)
}

// Number formats a count, with commas.
func Number[N int | int64 | uint64](n N) string { return humanize.Comma(int64(n)) }

// Count formats a count of things, as in "1 file" and "2 files".
func Count[N int | int64 | uint64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return Number(n) + " " + thing + "s"
}

// Value formats v, of which each is factor of a base unit.
func Value(v int64, base string, factor int64) string {
	switch base {
	case "nanoseconds":
		return scaled(float64(v)*float64(factor), timeSteps)
	case "bytes":
		return scaled(float64(v)*float64(factor), byteSteps)
	}
	return Number(v)
}

// Percent formats part as a share of whole.
func Percent(part, whole int64) string {
	if whole == 0 {
		return "-"
	}
	if part == 0 {
		return "0.0%" // and not -0.0% of a negative whole
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

// Time formats a moment in the local zone, in a form that --since takes.
func Time(t time.Time) string { return t.Local().Format(time.DateTime) }

// Growth formats the change from one value to another, as in "+12%" or "new".
func Growth(from, to int64) string {
	switch from {
	case to:
		return "0%"
	case 0:
		return "new"
	}
	percent := 100 * (float64(to) - float64(from)) / math.Abs(float64(from))
	if math.Abs(percent) < 10 {
		return fmt.Sprintf("%+.1f%%", percent)
	}
	return fmt.Sprintf("%+.0f%%", percent)
}

package v8

import (
	"fmt"
	"math"
	"time"

	"github.com/profstore/profstore/internal/formats"
)

// A Clock gives dates to the microseconds of V8 and Chrome, which mostly count from the
// machine's start.
type Clock struct {
	first float64
	began time.Time
}

// latestDate is in 2191. A later reading is more likely of a tracer that counts nanoseconds.
const latestDate = 7e15

// IsDate reports whether a reading counts from 1970.
func IsDate(microseconds float64) bool {
	return math.Abs(microseconds) < latestDate && formats.IsDate(time.UnixMicro(int64(microseconds)))
}

// NewClock returns the clock of a recording that began at the reading first. If that is a date
// already, began is not used.
func NewClock(first float64, began time.Time) Clock {
	if IsDate(first) {
		first = math.Floor(first)
		began = time.UnixMicro(int64(first))
	}
	return Clock{first, began}
}

// Time returns the date of a reading.
func (c Clock) Time(microseconds float64) (time.Time, error) {
	since := (microseconds - c.first) * float64(time.Microsecond)
	if !(math.Abs(since) < 1<<62) {
		return time.Time{}, fmt.Errorf("its time, %g µs, is more than a century from the start at %g µs", microseconds, c.first)
	}
	return c.began.Add(time.Duration(math.Round(since))), nil
}

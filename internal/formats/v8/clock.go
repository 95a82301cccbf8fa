package v8

import (
	"fmt"
	"math"
	"time"
)

// A Clock gives dates to the microseconds of V8 and Chrome, which mostly count from the
// machine's start.
type Clock struct {
	first float64
	began time.Time
}

// No machine has been up for as long as from 1970 to 2001.
const earliestDate, latestDate = 1e15, 7e15

// NewClock returns the clock of a recording that began at the reading first. If that is a date
// already, began is not used.
func NewClock(first float64, began time.Time) Clock {
	if first >= earliestDate && first < latestDate {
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

// Package clock tells the time as records store it, in Unix nanoseconds.
package clock

import (
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/store/internal/invalid"
)

// A Clock tells wall time as an anchor plus monotonic time, which is quicker to read and
// keeps intervals true while the wall clock is being set.
type Clock struct {
	began  time.Time
	anchor atomic.Int64 // the wall time at began
}

// Start sets the clock by the wall clock. It must be called first.
func (c *Clock) Start() {
	c.began = time.Now()
	c.anchor.Store(c.began.UnixNano())
}

// Now returns Unix nanoseconds.
func (c *Clock) Now() int64 { return c.anchor.Load() + int64(time.Since(c.began)) }

// Correct follows the wall clock once it has been stepped, or the machine has slept.
func (c *Clock) Correct() {
	now := time.Now()
	anchor := now.UnixNano() - int64(now.Sub(c.began))
	if time.Duration(anchor-c.anchor.Load()).Abs() > time.Second {
		c.anchor.Store(anchor)
	}
}

// Stamp returns t as it is stored, or now if it is zero.
func (c *Clock) Stamp(t time.Time) (int64, error) {
	if t.IsZero() {
		return c.Now(), nil
	}
	return Nanos(t)
}

// Times are stored as Unix nanoseconds. These bounds leave room to subtract any two.
var (
	Earliest = time.Unix(0, 0)
	Latest   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// Nanos returns t as it is stored, or an error if it is out of range.
func Nanos(t time.Time) (int64, error) {
	if t.Before(Earliest) || t.After(Latest) {
		return 0, invalid.Errorf("time in the year %d: it is outside 1970 to 2200", time.Unix(t.Unix(), 0).UTC().Year())
	}
	return t.UnixNano(), nil
}

// Time returns a stored time, in UTC.
func Time(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

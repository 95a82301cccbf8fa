package store

import (
	"sync/atomic"
	"time"
)

// A clock tells wall time as an anchor plus monotonic time, which is quicker to read and
// keeps intervals true while the wall clock is being set.
type clock struct {
	began  time.Time
	anchor atomic.Int64 // the wall time at began
}

func (c *clock) start() {
	c.began = time.Now()
	c.anchor.Store(c.began.UnixNano())
}

func (c *clock) now() int64 { return c.anchor.Load() + int64(time.Since(c.began)) }

// correct follows the wall clock once it has been stepped, or the machine has slept.
func (c *clock) correct() {
	now := time.Now()
	anchor := now.UnixNano() - int64(now.Sub(c.began))
	if time.Duration(anchor-c.anchor.Load()).Abs() > time.Second {
		c.anchor.Store(anchor)
	}
}

// stamp returns t as it is stored, or now if it is zero.
func (c *clock) stamp(t time.Time) (int64, error) {
	if t.IsZero() {
		return c.now(), nil
	}
	return nanos(t)
}

package model

import (
	"cmp"
	"time"

	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/invalid"
)

// A Trace is a stretch of a Go execution trace, as a file that can be read alone. The store
// compresses it, and never interprets it.
type Trace struct {
	Origin
	Start, End time.Time
	Data       []byte
}

// Check returns why a store would refuse t, or nil.
func (t *Trace) Check() error {
	_, early := clock.Nanos(t.Start)
	_, late := clock.Nanos(t.End)
	if err := cmp.Or(early, late); err != nil || !t.End.Before(t.Start) {
		return err
	}
	return invalid.Errorf("trace: it ends before it starts")
}

// A TraceInfo describes a stored Trace.
type TraceInfo struct {
	Origin
	Start, End time.Time
	Bytes      int64 // as it is stored
}

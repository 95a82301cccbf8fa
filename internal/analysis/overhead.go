package analysis

import (
	"math"
	"time"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// OverheadStats sums up what recording cost.
type OverheadStats struct {
	Rounds   int    `json:"rounds"`
	Interval Spread `json:"interval"`
	Total    Spread `json:"total"`
	Locking  Spread `json:"locking"`
	Cleaning Spread `json:"cleaning"`
	Counters Spread `json:"counters"`
	Threads  Spread `json:"threads"`
}

// A Spread sums up some durations.
type Spread struct {
	Sum time.Duration `json:"sum_ns"`
	Min time.Duration `json:"min_ns"`
	Max time.Duration `json:"max_ns"`
}

// Add takes one round.
func (s *OverheadStats) Add(o *store.Overhead) {
	add := func(spread *Spread, d time.Duration) {
		if s.Rounds == 0 {
			spread.Min, spread.Max = d, d
		}
		AddDuration(&spread.Sum, d)
		spread.Min, spread.Max = min(spread.Min, d), max(spread.Max, d)
	}
	add(&s.Interval, o.Interval)
	add(&s.Total, o.Total())
	add(&s.Locking, o.Locking)
	add(&s.Cleaning, o.Cleaning)
	add(&s.Counters, o.Counters)
	add(&s.Threads, o.Threads)
	s.Rounds++
}

// A Pause is a paused range as JSON shows it.
type Pause struct {
	Session store.SessionID `json:"session"`
	Reason  string          `json:"reason"`
	Start   time.Time       `json:"start"`
	End     time.Time       `json:"end,omitzero"`
}

// NewPause returns the JSON form of p.
func NewPause(p store.Pause) Pause { return Pause{p.Session, p.Reason, p.Start, p.End} }

// AddDuration adds d to *sum, and reports whether that fits. If not, *sum is the nearest that does.
func AddDuration(sum *time.Duration, d time.Duration) (fits bool) {
	if tally.Add((*int64)(sum), int64(d)) == nil {
		return true
	}
	if *sum = math.MaxInt64; d < 0 {
		*sum = math.MinInt64
	}
	return false
}

package analysis

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// Limits of an answer over time.
const (
	MaxSteps  = 10_000
	MaxPoints = 1_000_000 // over all its lines
)

// ErrTooManyPoints means that an answer over time needs a longer step, or a narrower selection.
var ErrTooManyPoints = errors.New("too many points")

// A Grid cuts time into steps, one of which begins at Origin. Both are in nanoseconds.
type Grid struct{ Origin, Width int64 }

// Index returns the step that holds a time.
func (g Grid) Index(t int64) int64 {
	if t < g.Origin {
		return (t-g.Origin+1)/g.Width - 1
	}
	return (t - g.Origin) / g.Width
}

// StartOf returns when a step begins.
func (g Grid) StartOf(index int64) int64 { return g.Origin + index*g.Width }

// Pieces yields the part of [from, to) that lies in each step.
func (g Grid) Pieces(from, to int64) iter.Seq2[int64, tally.Interval] {
	return func(yield func(int64, tally.Interval) bool) {
		for i := g.Index(from); from < to; i++ {
			end := from + min(to-from, g.Width-(from-g.StartOf(i)))
			if !yield(i, tally.Interval{From: from, To: end}) {
				return
			}
			from = end
		}
	}
}

// NewGrid returns the grid for a query's sessions. With no step, it takes a round one that
// gives at most so many points.
func NewGrid(q store.Query, sessions map[store.SessionID]*store.SessionInfo, step time.Duration, points int) Grid {
	first, last := int64(math.MaxInt64), int64(0)
	for _, s := range sessions {
		first, last = min(first, s.Start.UnixNano()), max(last, s.End.UnixNano())
	}
	first = min(first, last)
	if q.Since.After(time.Unix(0, first)) {
		first = min(q.Since.UnixNano(), last)
	}
	if !q.Until.IsZero() && q.Until.Before(time.Unix(0, last)) {
		last = q.Until.UnixNano()
	}
	if step <= 0 {
		step = RoundStep(time.Duration(last-first) / time.Duration(max(points-2, 1)))
	}
	if q.Since.After(time.Unix(0, 0)) {
		return Grid{q.Since.UnixNano(), int64(step)}
	}
	return Grid{0, int64(step)}
}

// RoundStep returns the shortest round step that is no shorter than d.
func RoundStep(d time.Duration) time.Duration {
	if d == 0 {
		return time.Second
	}
	for _, scale := range []struct {
		unit      time.Duration
		multiples []time.Duration
	}{
		{time.Millisecond, []time.Duration{1, 2, 5, 10, 20, 50, 100, 200, 500}},
		{time.Second, []time.Duration{1, 2, 5, 10, 15, 20, 30}},
		{time.Minute, []time.Duration{1, 2, 5, 10, 15, 20, 30}},
		{time.Hour, []time.Duration{1, 2, 3, 4, 6, 12}},
	} {
		for _, n := range scale.multiples {
			if n*scale.unit >= d {
				return n * scale.unit
			}
		}
	}
	const day = 24 * time.Hour
	return (d-1)/day*day + day
}

// TooMany returns the error for more than MaxSteps steps.
func (g Grid) TooMany() error {
	return fmt.Errorf("%w: steps of %s would pass the limit of %s; give a longer step or a shorter window",
		ErrTooManyPoints, time.Duration(g.Width), humanize.Comma(MaxSteps))
}

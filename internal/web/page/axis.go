package page

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/store"
)

// An axis is some equal steps of time.
type axis struct {
	start time.Time
	step  time.Duration
	steps int
}

// newAxis covers a query's window, and the sessions' own time where that is open. With a grain, its steps
// are at least that long and begin at round times.
func newAxis(q store.Query, sessions map[store.SessionID]*store.SessionInfo, most int, grain time.Duration) axis {
	var from, to time.Time
	for _, s := range sessions {
		from, to = earliest(cmp.Or(from, s.Start), s.Start), latest(to, s.End.Add(1))
	}
	if q.Since.After(time.Unix(0, 0)) {
		from = q.Since
	}
	if !q.Until.IsZero() && q.Until.Before(latest(time.Now(), to).AddDate(1, 0, 0)) {
		to = q.Until
	}
	x := axis{start: from, step: analysis.RoundStep(max(to.Sub(from)/time.Duration(most-1), grain, 1))}
	if grain > 0 || !from.Equal(q.Since) {
		x.start = from.Add(-time.Duration(from.UnixNano() % int64(x.step))) // where a series would begin
	}
	x.steps = int(max(to.Sub(x.start)-1, 0)/x.step) + 1
	return x
}

// fewestSummaries, of a minute each, still make a picture.
const fewestSummaries = 5

// roughAxis returns one whose steps summaries fit in, and reports whether the markers are many enough for that.
func roughAxis(ctx context.Context, src question.Source, sessions map[store.SessionID]*store.SessionInfo, most int) (axis, bool) {
	if len(sessions) == 0 || src.Query.Thread != "" || !hasManyMarkers(ctx, src) {
		return axis{}, false
	}
	x := newAxis(src.Query, sessions, most, time.Minute)
	return x, x.steps >= fewestSummaries
}

// widen returns q with the axis as its window.
func (x axis) widen(q store.Query) store.Query {
	q.Since, q.Until = x.start, x.timeOf(x.steps)
	return q
}

func (x axis) tracks() Tracks {
	return Tracks{Steps: x.steps, Start: momentOf(x.start), Step: Moment(x.step.Seconds() * 1000), Tracks: []Track{}}
}

func (x axis) timeOf(step int) time.Time { return x.start.Add(time.Duration(step) * x.step) }

// index returns the step that holds a time, or else the nearest.
func (x axis) index(t time.Time) int {
	return int(min(max(t.Sub(x.start)/x.step, 0), time.Duration(x.steps-1)))
}

// spread yields the steps that some time reaches, and the share of it in each. What is off the axis is in the nearest.
func (x axis) spread(from, to time.Time) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		last, done := x.index(to), 0.0
		for i := x.index(from); i < last; i++ {
			reached := float64(x.timeOf(i+1).Sub(from)) / float64(to.Sub(from))
			if !yield(i, reached-done) {
				return
			}
			done = reached
		}
		yield(last, 1-done)
	}
}

// span returns as much of some time as is on the axis.
func (x axis) span(from, to time.Time, text string) Span {
	share := func(t time.Time) float32 {
		return float32(min(max(float64(t.Sub(x.start))/float64(x.step)/float64(x.steps), 0), 1))
	}
	return Span{From: share(from), To: share(to), Text: text}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

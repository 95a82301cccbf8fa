// Package postmortem gathers the last moments of a session.
package postmortem

import (
	"context"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Question asks for the Report of the selected session that ended last.
type Question struct {
	Last  time.Duration // of CPU time
	Limit int           // rows in each list
}

// Params sets the defaults, and returns the ways to change them.
func (q *Question) Params() []selection.Param {
	q.Last, q.Limit = 3*time.Second, 4
	return []selection.Param{
		{Name: "last", Value: selection.Length(&q.Last), Usage: "the `length` of time before the end in which to look for the hottest functions"},
		{Name: "limit", Short: "n", Value: selection.Count(&q.Limit, 1), Usage: "show this many rows in each list"},
	}
}

// Answer looks only at crashed sessions, unless src names sessions or a status.
func (q *Question) Answer(ctx context.Context, src question.Source) (*Report, error) {
	if len(src.Query.Sessions) == 0 && src.Query.Status == 0 {
		src.Query.Status = store.Crashed
	}
	sessions, err := analysis.Collect(src.View.Sessions(ctx, src.Query))
	if analysis.Failed(err) {
		return nil, err
	} else if len(sessions) == 0 {
		return gatherGone(ctx, src.Source)
	}
	return gather(ctx, src.View, sessions, q)
}

// A Report is the last moments of a session. A part is nil if the session did not record it.
type Report struct {
	Session analysis.Session `json:"session"`
	Cause   Cause            `json:"cause"`
	Ended   time.Time        `json:"ended"` // the time of its crash report, or else when it was last seen
	Crash   *Crash           `json:"crash,omitempty"`
	// InputCut says that a stream of lines ended in the middle of one.
	InputCut bool `json:"input_cut,omitempty"`
	// ClockStep is how far the session's clock last stepped back.
	ClockStep time.Duration `json:"clock_step_ns,omitempty"`

	CPU        *Hot    `json:"cpu,omitempty"`
	Memory     *Memory `json:"memory,omitempty"`
	Heap       *Hot    `json:"heap,omitempty"`
	Goroutines *Trend  `json:"goroutines,omitempty"`

	Markers         []render.Marker  `json:"markers"`
	Unfinished      []render.Marker  `json:"unfinished"` // the oldest
	UnfinishedCount int              `json:"unfinished_count"`
	Pauses          []analysis.Pause `json:"pauses"` // those in the time that CPU covers
	Dropped         int64            `json:"dropped"`

	stretch lastStretch
	length  time.Duration // of the session
}

// Hot is the costliest functions of some profiles, each with its calls to the standard library.
type Hot struct {
	*analysis.Top
	Since time.Time `json:"since"`
}

// Memory is the last minutes of the memory counters.
type Memory struct {
	RSS   *Trend `json:"rss,omitempty"`
	Heap  *Trend `json:"heap,omitempty"`
	Limit int64  `json:"limit,omitempty"`
	// NearLimit says that the resident memory ended close enough to Limit to suggest an OOM kill.
	NearLimit bool `json:"near_limit,omitempty"`
}

// A Trend is a counter's last values, by time.
type Trend struct {
	Points []Point `json:"points"`
}

// A Point is a counter's value at a moment.
type Point struct {
	Time  time.Time `json:"time"`
	Value int64     `json:"value"`
}

// Last returns the final value.
func (t *Trend) Last() int64 { return t.Points[len(t.Points)-1].Value }

// Steps returns the greatest level in each of n equal steps up to end.
func (t *Trend) Steps(n int, end time.Time) []int64 {
	steps, next := make([]int64, n), 0
	start := t.Points[0].Time
	for i := range steps {
		steps[i] = t.Points[max(next-1, 0)].Value // the level that it began with
		stop := start.Add(end.Sub(start) / time.Duration(n) * time.Duration(i+1))
		for first := true; next < len(t.Points) && (i == n-1 || !t.Points[next].Time.After(stop)); next, first = next+1, false {
			if v := t.Points[next].Value; first || v > steps[i] {
				steps[i] = v
			}
		}
	}
	return steps
}

// Package postmortem gathers the last moments of a session.
package postmortem

import (
	"context"
	"errors"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/crashreport"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Question asks for the Report of the selected session that ended last.
type Question struct {
	Last  time.Duration // of CPU time
	Limit int           // rows in each list
	// Signature, or the start of one, selects the crashes of one group. First picks the earliest crash.
	Signature string
	First     bool
}

// Params sets the defaults, and returns the ways to change them.
func (q *Question) Params() []selection.Param {
	q.Last, q.Limit = 3*time.Second, 4
	return []selection.Param{
		{Name: "last", Value: selection.Length(&q.Last), Usage: "the `length` of time before the end in which to look for the hottest functions"},
		{Name: "limit", Short: "n", Value: selection.Count(&q.Limit, 1), Usage: "show this many rows in each list"},
		{Name: "signature", Value: selection.Text(&q.Signature), Usage: "show a crash that has this `signature`, as crashes lists it"},
		{Name: "first", Value: selection.Switch(&q.First), Usage: "show the first selected crash, and not the latest"},
	}
}

// Answer looks only at crashes, unless src names sessions or a status.
func (q *Question) Answer(ctx context.Context, src question.Source) (*Report, error) {
	if q.Signature != "" && !IsSignature(q.Signature) {
		return nil, selection.Errorf("signature: give at least %d of its hexadecimal digits, and not %q", minSignature, q.Signature)
	}
	sessions, err := q.candidates(ctx, src.Source)
	if analysis.Failed(err) {
		return nil, err
	} else if len(sessions) == 0 {
		return nil, errors.Join(store.ErrNoData, err)
	}
	return gather(ctx, src.View, sessions, q)
}

// A Cause is how a session ended, as far as is known. Its Ending may also say what is only likely.
type Cause = store.Cause

// The causes.
const (
	Running Cause = "running"
	Closed  Cause = "closed"
	Panic         = store.CausePanic
	Fatal         = store.CauseFatal
	Signal        = store.CauseSignal
	Exit          = store.CauseExit
	Unknown       = store.CauseUnknown // it left no report
)

// A Frame is a call in a stack.
type Frame = crashreport.Frame

// A Report is the last moments of a session. A part is nil if the session did not record it.
type Report struct {
	Session analysis.Session   `json:"session"`
	Cause   Cause              `json:"cause"`
	Ended   time.Time          `json:"ended"` // the time of its crash report, or else when it was last seen
	Crash   *crashreport.Crash `json:"crash,omitempty"`
	// Kept says that the session's last records are gone, and that the report rests on its summary.
	Kept bool `json:"kept,omitempty"`
	// InputCut says that a stream of lines ended in the middle of one.
	InputCut bool `json:"input_cut,omitempty"`
	// ClockStep is how far the session's clock last stepped back.
	ClockStep time.Duration `json:"clock_step_ns,omitempty"`

	CPU        *Hot    `json:"cpu,omitempty"`
	Memory     *Memory `json:"memory,omitempty"`
	Heap       *Hot    `json:"heap,omitempty"`
	Goroutines *Trend  `json:"goroutines,omitempty"`
	Stacks     *Stacks `json:"stacks,omitempty"`

	Markers         []render.Marker  `json:"markers"`
	Unfinished      []Unfinished     `json:"unfinished"` // the oldest
	UnfinishedCount int              `json:"unfinished_count"`
	Pauses          []analysis.Pause `json:"pauses"` // those in the time that CPU covers
	Dropped         int64            `json:"dropped"`

	stretch lastStretch
	length  time.Duration // of the session
}

// Unfinished is an interval with no end. If it is a request that was open for long, Frames and the
// marker's Stack say where it was last Seen.
type Unfinished struct {
	render.Marker
	Frames crashreport.Stack `json:"frames,omitempty"`
	Seen   time.Time         `json:"seen,omitzero"`
}

// Hot is the costliest functions of some profiles, each with its calls to the standard library.
type Hot struct {
	*analysis.Top
	Since time.Time `json:"since"`
	// Recorder is the part of the total that went to recording. No function has it.
	Recorder int64 `json:"recorder,omitempty"`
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

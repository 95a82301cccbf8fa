package question

import (
	"context"
	"fmt"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Slow asks for the slowest intervals.
type Slow struct {
	Filter events.MarkerFilter
	Limit  int
}

// Params implements Question.
func (q *Slow) Params() []selection.Param {
	q.Limit = 20
	return append(requestParams(&q.Filter), limitParam(&q.Limit, "show this many, or 0 for all"))
}

// maxJoined bounds the rows that are given the fields of their start, since each takes a read.
const maxJoined = 50

// Answer implements Question.
func (q *Slow) Answer(ctx context.Context, src Source) ([]events.Interval, error) {
	slowest, err := events.Slowest(ctx, src.Source, src.WithHTTPStatus(q.Filter), q.Limit)
	var read analysis.Outcome
	read.Note(err)
	basis, err := src.Basis(ctx, store.OfMarkers)
	if read.Note(err); len(basis.Missing) > 0 {
		var gaps []analysis.Stretch
		for _, gap := range basis.Missing {
			gaps = append(gaps, gap.Stretch)
		}
		src.Warnf("the markers %s are evicted, so this has at most the slowest few of each name from then", describeStretches(gaps))
	}
	for i := range first(slowest, maxJoined) {
		events.WithStart(ctx, src.Source, &slowest[i], &read)
	}
	return slowest, read.Err()
}

// requestParams are the ways to narrow requests.
func requestParams(f *events.MarkerFilter) []selection.Param {
	return append([]selection.Param{
		{Name: "route", Value: selection.Text(&f.Name), Usage: "the requests of this `route`, or the spans of this name"},
		{Name: "failed", Value: selection.Switch(&f.Failed), Usage: "only those with a status from 500, an error or a panic"},
	}, markerParams(f)...)
}

func markerParams(f *events.MarkerFilter) []selection.Param {
	return []selection.Param{
		{Name: "min-duration", Value: selection.Length(&f.MinDuration), Usage: "the intervals that took at least this `length` of time, such as 100ms"},
		{Name: "max-duration", Value: selection.Length(&f.MaxDuration), Usage: "the intervals that took less than this `length` of time"},
		{Name: "field", Value: (*fieldMatchers)(&f.Fields), Usage: "by a field, as in `k=v`, k!=v, k=~regexp, k!~regexp or status>=500 (repeatable)"},
		{Name: "grep", Value: selection.Text(&f.Text), Usage: "the markers with this `text` in their row or fields, in any case"},
	}
}

// WithHTTPStatus returns f, narrowed to the status that was selected, if that is HTTP's.
func (s Source) WithHTTPStatus(f events.MarkerFilter) *events.MarkerFilter {
	if status := s.spec.HTTPStatus(); status != "" {
		matcher, _ := events.ParseFieldMatcher(conventions.Status + "=~" + strings.ReplaceAll(status, "x", `\d`)) // it has only digits and x
		f.Fields = append([]events.FieldMatcher{matcher}, f.Fields...)
	}
	return &f
}

type fieldMatchers []events.FieldMatcher

func (f *fieldMatchers) Type() string { return "list" }
func (f *fieldMatchers) String() string {
	return strings.Trim(fmt.Sprint([]events.FieldMatcher(*f)), "[]")
}

func (f *fieldMatchers) Set(text string) error {
	matcher, err := events.ParseFieldMatcher(text)
	if err == nil {
		*f = append(*f, matcher)
	}
	return err
}

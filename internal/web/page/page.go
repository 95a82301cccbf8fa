// Package page has the question behind each part of the web page. An answer is the commands' own, cut to
// what a screen can show and put in words, so that the page's scripts know no unit and no verdict.
// A nil answer means that nothing is selected.
package page

import (
	"cmp"
	"context"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// mostRows bounds a table.
const mostRows = 1000

// A Moment is a time as JavaScript has it, in milliseconds since 1970.
type Moment float64

func momentOf(t time.Time) Moment { return Moment(t.UnixMicro()) / 1000 }

// Time words a moment within a sentence. The page finds it there, and shows it in the browser's zone.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func preciseTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// An Amount is a value in short, and with every digit.
type Amount struct {
	Text  string `json:"text"`
	Exact string `json:"exact"`
}

func amountOf(m analysis.Measure, v int64) Amount {
	return Amount{render.Value(m, v), term.Number(v) + " " + m.Unit}
}

// A Share is a part of a whole.
type Share struct {
	Text     string  `json:"text"`
	Fraction float32 `json:"fraction"`
}

func shareOf(part, whole int64) Share {
	if whole == 0 {
		return Share{Text: term.Percent(part, whole)}
	}
	return Share{term.Percent(part, whole), float32(part) / float32(whole)}
}

// some returns the rows that fit a table, and a note if there are more.
func some[T any](rows []T, things string) (shown []T, note string) {
	if len(rows) <= mostRows {
		return rows, ""
	}
	return rows[:mostRows], "The first " + term.Number(mostRows) + " of " + term.Number(len(rows)) + " " + things + "."
}

// withSteadyKind returns src with the kind that it would show of all time, so that a range with no CPU
// profile in it does not turn into one of the heap.
func withSteadyKind(ctx context.Context, src question.Source) question.Source {
	if q := &src.Query; q.Kind == "" && q.Type == "" && (!q.Since.IsZero() || !q.Until.IsZero()) {
		always := src.ForTotals()
		always.Query.Since, always.Query.Until = time.Time{}, time.Time{}
		q.Kind, _ = always.ShownType(ctx)
	}
	return src
}

// sessionsOf returns the selected sessions, whatever their types, and those too that only summaries are left of.
func sessionsOf(ctx context.Context, src question.Source, read *analysis.Outcome) map[store.SessionID]*store.SessionInfo {
	q := src.Query
	q.Kind, q.Type, q.Summaries = "", "", store.Summaries{Use: store.WhereFaster}
	all := map[store.SessionID]*store.SessionInfo{}
	analysis.Each(read, src.View.Sessions(ctx, q), analysis.Always(func(s store.SessionInfo) { all[s.ID] = &s }))
	return all
}

// estimate guesses how many of the records that count returns are in the window, as if each session
// had spread its own evenly.
func estimate(ctx context.Context, src question.Source, count func(*store.SessionInfo) uint64) (sum float64) {
	q := src.Query
	for s := range src.View.Sessions(ctx, store.Query{Sessions: q.Sessions, Name: q.Name, Status: q.Status, Since: q.Since, Until: q.Until}) {
		within := earliest(s.End, cmp.Or(q.Until, s.End)).Sub(latest(s.Start, q.Since))
		sum += float64(count(&s)) * float64(max(within, 0)+1) / float64(max(s.End.Sub(s.Start), 0)+1)
	}
	return sum
}

// manyMarkers take too long to read one by one.
const manyMarkers = 300_000

func hasManyMarkers(ctx context.Context, src question.Source) bool {
	return estimate(ctx, src, func(s *store.SessionInfo) uint64 { return s.Markers + s.Counters }) > manyMarkers
}

package events

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

type latencyBuilder struct {
	analysis.Grid
	by       string
	basis    analysis.Basis
	window   tally.Interval
	sessions map[store.SessionID]*store.SessionInfo

	lines       map[string]*latencyLine
	first, last int64                     // the steps that have requests
	earliest    map[store.SessionID]int64 // the first time at which a session is known to have any
}

type latencyLine struct {
	steps      map[int64]*requestSum
	unfinished int64
}

type requestSum struct {
	count, errors int64
	took          durations
	// borrowed has those of the summaries that reach into the step, and are counted in another's took.
	borrowed durations
}

func (s *requestSum) addAll(other *requestSum) {
	if other != nil {
		s.count, s.errors = s.count+other.count, s.errors+other.errors
		s.took.addAll(&other.took)
		s.borrowed.addAll(&other.borrowed)
	}
}

func newLatencyBuilder(g analysis.Grid, sessions map[store.SessionID]*store.SessionInfo, q store.Query, by string) *latencyBuilder {
	b := &latencyBuilder{
		Grid: g, by: by, window: tally.Interval{To: math.MaxInt64}, sessions: sessions,
		lines: map[string]*latencyLine{}, first: math.MaxInt64, last: math.MinInt64, earliest: map[store.SessionID]int64{},
	}
	if q.Since.After(time.Unix(0, 0)) {
		b.window.From = q.Since.UnixNano()
	}
	if !q.Until.IsZero() && q.Until.Before(time.Unix(0, math.MaxInt64)) {
		b.window.To = q.Until.UnixNano()
	}
	return b
}

// sessionLabel returns the label of all of a session's requests, if they have the same.
func (b *latencyBuilder) sessionLabel(id store.SessionID) (string, bool) {
	if s := b.sessions[id]; s != nil && b.by != ByRoute {
		return analysis.SessionLabel(s, b.by)
	}
	return "", false
}

func (b *latencyBuilder) lineOf(m, start *store.Marker) *latencyLine {
	label, ofSession := b.sessionLabel(m.Session)
	if b.by == ByRoute {
		label = m.Name
	} else if v, has := Attr(m, b.by); has && !ofSession {
		label = v.String()
	} else if v, has := Attr(start, b.by); has && !ofSession {
		label = v.String()
	}
	if b.lines[label] == nil {
		b.lines[label] = &latencyLine{steps: map[int64]*requestSum{}}
	}
	return b.lines[label]
}

// add counts an interval that has ended. start is its other half, if it has one.
func (b *latencyBuilder) add(m, start *store.Marker) error {
	took, known := MarkerDuration(m)
	if end := m.End.UnixNano(); !known || end < b.window.From || end >= b.window.To {
		return nil
	}
	sum, err := b.sum(b.lineOf(m, start), b.Index(m.End.UnixNano()))
	sum.took.add(took)
	if sum.count++; conventions.Failed(m.Attrs) || conventions.Failed(start.Attrs) {
		sum.errors++
	}
	return err
}

// addStats spreads the intervals of a summary over the steps between its first and its last.
func (b *latencyBuilder) addStats(stats *store.MarkerStats) error {
	m := &store.Marker{Origin: store.Origin{Session: stats.Session}, Name: stats.Name}
	inWindow := func(t time.Time) int64 { return min(max(t.UnixNano(), b.window.From), b.window.To-1) }
	line, from, to := b.lineOf(m, m), inWindow(stats.Start), inWindow(stats.End)+1
	before := func(all uint64, t int64) int64 {
		return int64(math.Round(float64(all) * (float64(t-from) / float64(to-from))))
	}
	for step, piece := range b.Pieces(from, to) {
		sum, err := b.sum(line, step)
		if err != nil {
			return err
		}
		sum.count += before(stats.Timed, piece.To) - before(stats.Timed, piece.From)
		sum.errors += before(stats.Failed, piece.To) - before(stats.Failed, piece.From)
		if piece.From == from {
			sum.took.addStats(stats)
		} else {
			sum.borrowed.addStats(stats)
		}
	}
	return nil
}

func (b *latencyBuilder) addUnfinished(m *store.Marker) { b.lineOf(m, m).unfinished++ }

func (b *latencyBuilder) noteSeen(id store.SessionID, at time.Time) {
	if known, seen := b.earliest[id]; !seen || at.UnixNano() < known {
		b.earliest[id] = at.UnixNano()
	}
}

// noteIdle adds the runs of the same services that had no request.
func (b *latencyBuilder) noteIdle() {
	names := map[string]bool{}
	for id, s := range b.sessions {
		_, seen := b.earliest[id]
		names[s.Name] = names[s.Name] || seen
	}
	for id, s := range b.sessions {
		if names[s.Name] && !s.Truncated && !s.Imported {
			b.noteSeen(id, s.Start)
		}
	}
}

func (b *latencyBuilder) sum(line *latencyLine, step int64) (sum *requestSum, err error) {
	if sum = line.steps[step]; sum != nil {
		return sum, nil
	}
	sum = &requestSum{}
	line.steps[step], b.first, b.last = sum, min(b.first, step), max(b.last, step)
	return sum, b.checkSize(b.last - b.first + 1)
}

func (b *latencyBuilder) checkSize(steps int64) error {
	if steps > analysis.MaxSteps {
		return b.TooMany()
	} else if steps*int64(len(b.lines)) > analysis.MaxPoints {
		return fmt.Errorf("%w: the values of %q pass the limit of %s points; give a longer step or select fewer", analysis.ErrTooManyPoints, b.by, humanize.Comma(analysis.MaxPoints))
	}
	return nil
}

// life returns the time in the window for which a session's requests are known.
func (b *latencyBuilder) life(id store.SessionID) (from, to int64) {
	s := b.sessions[id]
	if s == nil {
		return 0, 0
	}
	if from = s.Start.UnixNano(); s.Truncated && len(b.basis.Missing) > 0 { // what came before may be lost
		from = max(from, b.earliest[id])
	}
	return max(from, b.window.From), min(s.End.UnixNano(), b.window.To)
}

// coverLives adds the steps at either end that were recorded and have no request, if they fit.
func (b *latencyBuilder) coverLives() {
	first, last := b.first, b.last
	for id := range b.earliest {
		if from, to := b.life(id); from < to {
			first, last = min(first, b.Index(from)), max(last, b.Index(to-1))
		}
	}
	if b.checkSize(last-first+1) == nil {
		b.first, b.last = first, last
	}
}

// recorded returns the nanoseconds of each step in which some session that want accepts was running.
func (b *latencyBuilder) recorded(want func(store.SessionID) bool) map[int64]uint64 {
	pieces := map[int64][]tally.Interval{}
	for id := range b.earliest {
		if !want(id) {
			continue
		}
		from, to := b.life(id)
		for step, piece := range b.Pieces(max(from, b.StartOf(b.first)), min(to, b.StartOf(b.last+1))) {
			pieces[step] = append(pieces[step], piece)
		}
	}
	lengths := map[int64]uint64{}
	for step, all := range pieces {
		lengths[step] = tally.Covered(all)
	}
	return lengths
}

func (b *latencyBuilder) finish() *Latency {
	l := &Latency{By: b.by, Basis: b.basis, Step: time.Duration(b.Width), Lines: []LatencyLine{}}
	if b.noteIdle(); b.first > b.last {
		b.first, b.last = 0, -1
	} else {
		b.coverLives()
	}
	all, ofAll := latencyLine{steps: map[int64]*requestSum{}}, b.recorded(func(store.SessionID) bool { return true })
	sessionLabels := map[string]bool{}
	for id := range b.earliest {
		if label, ofSession := b.sessionLabel(id); ofSession {
			sessionLabels[label] = true
		}
	}
	for _, label := range slices.Sorted(maps.Keys(b.lines)) {
		line, recorded := b.lines[label], ofAll
		if sessionLabels[label] { // a version's rate is for the time in which it ran
			recorded = b.recorded(func(id store.SessionID) bool {
				own, ofSession := b.sessionLabel(id)
				return ofSession && own == label
			})
		}
		l.Lines = append(l.Lines, b.describe(label, line, recorded))
		all.unfinished += line.unfinished
		for step, sum := range line.steps {
			if all.steps[step] == nil {
				all.steps[step] = &requestSum{}
			}
			all.steps[step].addAll(sum)
		}
		clear(line.steps)
	}
	slices.SortStableFunc(l.Lines, func(a, b LatencyLine) int { return cmp.Compare(b.Count, a.Count) })
	l.Total = b.describe("", &all, ofAll)
	return l
}

func (b *latencyBuilder) describe(label string, line *latencyLine, recorded map[int64]uint64) LatencyLine {
	described := LatencyLine{Label: label, Unfinished: line.unfinished, Points: []LatencyPoint{}}
	var whole requestSum
	var length uint64
	for step := b.first; step <= b.last; step++ {
		sum := cmp.Or(line.steps[step], &requestSum{})
		whole.count, whole.errors = whole.count+sum.count, whole.errors+sum.errors
		whole.took.addAll(&sum.took)
		shown := *sum
		if sum.borrowed.count > 0 {
			shown.took = durations{}
			shown.took.addAll(&sum.took)
			shown.took.addAll(&sum.borrowed)
		}
		stats := shown.stats(recorded[step])
		if other, ok := b.stepToPoolWith(step, recorded); ok {
			stats.Rate = float64(sum.count+cmp.Or(line.steps[other], &requestSum{}).count) / time.Duration(recorded[step]+recorded[other]).Seconds()
		}
		described.Points = append(described.Points, LatencyPoint{
			Time: time.Unix(0, b.StartOf(step)).UTC(), LatencyStats: stats,
			Empty: line.steps[step] == nil && (recorded[step] == 0 || b.isMissing(step)), Summarised: len(shown.took.rounded) > 0,
		})
		length += recorded[step]
	}
	described.LatencyStats, described.Histogram = whole.stats(length), whole.took.histogram()
	return described
}

// stepToPoolWith returns a neighbour for a step of which only a moment was recorded. A run's last record is often a
// request, and one request in a millisecond is no thousand a second.
func (b *latencyBuilder) stepToPoolWith(step int64, recorded map[int64]uint64) (int64, bool) {
	moment := uint64(min(b.Width/2, int64(time.Second)))
	for _, other := range []int64{step - 1, step + 1} {
		if own := recorded[step]; own > 0 && own < moment && recorded[other] >= moment {
			return other, true
		}
	}
	return 0, false
}

func (b *latencyBuilder) isMissing(step int64) bool {
	return slices.ContainsFunc(b.basis.Missing, func(gap analysis.Gap) bool {
		return gap.Start.Before(time.Unix(0, b.StartOf(step+1))) && !gap.End.Before(time.Unix(0, b.StartOf(step)))
	})
}

func (s *requestSum) stats(recorded uint64) LatencyStats {
	stats := LatencyStats{Count: s.count, Errors: s.errors, Max: s.took.most}
	if stats.P50, stats.P99 = s.took.percentiles(); recorded > 0 {
		stats.Rate = float64(s.count) / time.Duration(recorded).Seconds()
	}
	return stats
}

package page

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A track draws its markers one by one up to these, and otherwise counts them.
const (
	mostSpans = 200
	mostLanes = 24
)

// A markerSum counts markers in the step in which they end.
type markerSum struct {
	steps, failed stepSums
	count         int
	unfinished    int
	few           []store.Marker // all of them, while they may be drawn
}

func (s *markerSum) addAll(other *markerSum) {
	s.steps.addAll(other.steps)
	s.failed.addAll(other.failed)
	s.count, s.unfinished, s.few = s.count+other.count, s.unfinished+other.unfinished, nil
}

type markerSums map[string]*markerSum

func (all markerSums) of(title string) *markerSum {
	if all[title] == nil {
		all[title] = &markerSum{steps: stepSums{}, failed: stepSums{}}
	}
	return all[title]
}

// markers returns a track for each thread, and one for each type of the markers that have no thread.
func (t *timeline) markers() (byType, byThread map[string][]weighed) {
	types, threads, titles := markerSums{}, markerSums{}, threadTitles{}
	add := func(m *store.Marker) {
		var sum *markerSum
		if m.Thread != nil && !t.summarised {
			sum = threads.of(titles.of(m.Thread))
		} else {
			sum = types.of(m.Type.Name())
		}
		step := t.index(cmp.Or(m.End, m.Start))
		if sum.steps[step]++; isBad(m) {
			sum.failed[step]++
		}
		if m.Phase == markers.Start {
			sum.unfinished++
		}
		if sum.count++; sum.count <= mostSpans {
			sum.few = append(sum.few, *m)
		}
	}
	t.warnOfBasis(store.OfMarkers)
	analysis.Each(&t.read, t.src.View.MarkerStats(t.ctx, t.events()), analysis.Always(func(s store.MarkerStats) {
		sum := types.of(s.Type)
		if sum.count, t.summarised = sum.count+int(s.Count), true; isErrorLog(s.Type, s.Name) {
			s.Failed = s.Count
		}
		for i, share := range t.spread(s.Start, s.End) {
			sum.steps[i] += share * float64(s.Count)
			sum.failed[i] += share * float64(s.Failed)
		}
	}))
	var pairing events.Pairing
	analysis.Each(&t.read, t.src.View.Markers(t.ctx, t.events()), analysis.Always(func(m store.Marker) {
		if start, paired := pairing.Add(&m); paired && start.Type != nil && m.Type == nil {
			m = events.JoinHalves(&start, &m)
		}
		if m.Phase != markers.Start {
			add(&m)
		}
	}))
	src := t.src
	src.Query = t.events()
	for _, m := range append(events.OpenBefore(t.ctx, src, t.sessions, &t.read), pairing.Unfinished()...) {
		add(&m)
	}
	byType = t.markerTracks(types, "types", func(name string) string { return cmp.Or(name, "Untyped") + " markers" })
	return byType, t.markerTracks(threads, "threads", func(title string) string { return title + ": markers" })
}

func isBad(m *store.Marker) bool {
	return conventions.Failed(m.Attrs) || isErrorLog(m.Type.Name(), m.Name)
}

func isErrorLog(markerType, name string) bool {
	return markerType == conventions.LogType && strings.HasPrefix(name, "ERROR")
}

func (t *timeline) markerTracks(sums markerSums, things string, titleOf func(string) string) map[string][]weighed {
	fold(sums, things, func(s *markerSum) float64 { return float64(s.count) }, (*markerSum).addAll)
	var total int
	for _, s := range sums {
		total += s.count
	}
	tracks := map[string][]weighed{}
	for key, s := range sums {
		counts, failed := s.steps.list(t.steps), s.failed.list(t.steps)
		track, allFailed := Track{Title: titleOf(key)}, 0.0
		for i := range counts {
			track.Texts, allFailed = append(track.Texts, countOfMarkers(counts[i], failed[i])), allFailed+failed[i]
		}
		if track.Note = countOfMarkers(float64(s.count), allFailed); s.unfinished > 0 {
			track.Note += ", " + withNoEnd(s.unfinished)
		}
		if len(s.few) < s.count || !t.drawEach(&track, s.few) {
			track.addLayer("plain", counts, slices.Max(counts))
			track.addLayer("failed", failed, slices.Max(counts))
		}
		tracks[key] = []weighed{{track, float64(s.count) / float64(total)}}
	}
	return tracks
}

func withNoEnd[T int | int64](count T) string { return term.Number(count) + " with no end" }

func countOfMarkers(count, failed float64) string {
	if failed > 0 {
		return term.Count(int(math.Round(count)), "marker") + ", " + term.Count(max(int(math.Round(failed)), 1), "error")
	}
	return term.Count(int(math.Round(count)), "marker")
}

// drawEach gives a track a span for each marker, unless too many overlap.
func (t *timeline) drawEach(track *Track, all []store.Marker) bool {
	var spans []Span
	texts := make([]string, t.steps)
	for _, m := range all {
		row, from, to := render.NewMarker(&m), cmp.Or(m.Start, m.End), cmp.Or(m.End, m.Start)
		length := render.MarkerLength(&row)
		if s := t.sessions[m.Session]; m.Phase == markers.Start && s != nil {
			to, length = latest(s.End, from), "with no end"
		}
		span := t.span(from, to, spanText(m.Name, row.Text, length))
		if span.Request = requestID(&m, t.sessions); isBad(&m) {
			span.Class = "failed"
		}
		spans = append(spans, span)
		for i := t.index(from); i <= t.index(to); i++ {
			texts[i] = spanText(texts[i], map[bool]string{true: "·"}[texts[i] != ""], span.Text)
		}
	}
	if !stack(spans, mostLanes) {
		return false
	}
	track.Spans, track.Texts = spans, texts
	return true
}

package page

import (
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/store"
)

// values returns the track of the selected type, if there is any, and one for each of its threads.
func (t *timeline) values() (all []Track, byThread map[string]weighed) {
	src, step := t.withProfilesUnderWay()
	src = src.ForTotals()
	_, err := question.WarnOfBasis(t.ctx, src, store.OfProfiles)
	t.read.Note(err)
	s, err := analysis.NewSeries(t.ctx, src, analysis.SeriesOptions{Step: step, ToTheEnd: true})
	if errors.Is(err, store.ErrAmbiguous) { // markers and counters are still worth showing
		t.src.Warnf("no samples are drawn: %v", err)
		return nil, nil
	}
	if t.read.Note(err); s == nil {
		return nil, nil
	}
	heights, word := heightsOf(s)
	levels, track := make([]float64, t.steps), Track{Title: s.Title(), Texts: slices.Repeat([]string{notRecorded}, t.steps)}
	for i, p := range s.Lines[0].Points {
		for at := t.index(p.Time); !p.Empty && at < t.steps && t.timeOf(at).Before(p.Time.Add(step)); at++ {
			levels[at], track.Texts[at] = heights[i], word(heights[i])
		}
	}
	if track.Note = "at most " + word(slices.Max(levels)); src.Query.Since.Equal(t.src.Query.Since) {
		track.Note = render.Amount(s.Measure, s.Total) + ", " + track.Note
	}
	track.addLayer("plain", levels, slices.Max(levels))
	return []Track{track}, t.threadValues(s.Measure, s.Total)
}

// withProfilesUnderWay returns the source, with the profiles that began before the range and last into it, or
// else zooming in on one would show nothing. It also returns a step that they are not too long for.
func (t *timeline) withProfilesUnderWay() (src analysis.Source, step time.Duration) {
	if src, step = t.src, t.step; src.Query.Since.IsZero() {
		return src, step
	}
	first, q := t.start, src.Query
	q.Until = q.Since.Add(1)
	analysis.Each(&t.read, src.View.ProfileInfos(t.ctx, q), analysis.Always(func(p store.ProfileInfo) {
		if p.Duration > step && p.Time.Add(p.Duration).After(t.start) && p.Types[0].Mode == store.Rate {
			first = earliest(first, p.Time)
		}
	}))
	if first.Before(t.start) {
		step *= t.start.Sub(first)/step/(analysis.MaxSteps/2) + 1
		src.Query.Since = t.start.Add(-(t.start.Sub(first) + step - 1) / step * step)
	}
	return src, step
}

type threadSum struct {
	steps stepSums
	total int64
}

func (t *timeline) threadValues(m analysis.Measure, total int64) map[string]weighed {
	q := t.src.Query
	q.Sessions = nil
	for _, id := range slices.Sorted(maps.Keys(t.sessions)) {
		if t.sessions[id].Samples > 0 {
			q.Sessions = append(q.Sessions, id)
		}
	}
	if q.Kind, q.Type = m.Kind, m.Type+"/"+m.Unit; q.Sessions == nil {
		return nil
	}
	sums, titles, keeps := map[string]*threadSum{}, threadTitles{}, t.src.Filter.StackTest()
	analysis.Each(&t.read, t.src.View.Terms(t.ctx, q), analysis.Always(func(term *store.Term) {
		if term.Thread == nil || len(term.Samples) == 0 || !keeps(term.Samples[0].Stack) {
			return
		}
		title, v := titles.of(term.Thread), term.Samples[0].Values[0]
		if sums[title] == nil {
			sums[title] = &threadSum{steps: stepSums{}}
		}
		sums[title].steps[t.index(term.Time)] += float64(v)
		sums[title].total += v
	}))
	fold(sums, "threads", func(s *threadSum) float64 { return float64(s.total) }, func(into, other *threadSum) {
		into.steps.addAll(other.steps)
		into.total += other.total
	})
	var top float64 // one scale, so that an idle thread looks idle
	for _, s := range sums {
		top = max(top, slices.Max(s.steps.list(t.steps)))
	}
	tracks := map[string]weighed{}
	for title, s := range sums {
		levels, track := s.steps.list(t.steps), Track{Title: title + ": " + m.Title(), Note: render.Amount(m, s.total)}
		for _, v := range levels {
			track.Texts = append(track.Texts, render.Value(m, int64(math.Round(v))))
		}
		track.addLayer("plain", levels, top)
		tracks[title] = weighed{track, float64(s.total) / float64(max(total, 1))}
	}
	return tracks
}

// threadTitles words each thread once.
type threadTitles map[*store.Thread]string

func (titles threadTitles) of(t *store.Thread) string {
	if titles[t] == "" {
		titles[t] = threadTitle(*t)
	}
	return titles[t]
}

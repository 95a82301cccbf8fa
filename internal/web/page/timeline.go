package page

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// What a timeline has at most.
const (
	timelineSteps = 400
	mostThreads   = 30 // the rest share a track
	mostCounters  = 30
	mostPauses    = 200
)

// A TimelineAnswer has all that the selection recorded, on one axis.
type TimelineAnswer struct {
	Tracks
	Caption string `json:"caption"`
}

// Timeline adds up profiles, counters, markers and pauses in steps, so that its size does not depend on theirs.
func Timeline(ctx context.Context, src question.Source) (*TimelineAnswer, error) {
	t := &timeline{ctx: ctx, src: withSteadyKind(ctx, src).Source}
	if t.sessions = sessionsOf(ctx, src, &t.read); len(t.sessions) == 0 {
		return nil, t.read.Err()
	}
	if x, isRough := roughAxis(ctx, src, t.sessions, timelineSteps); isRough {
		t.axis, t.use, t.src.Query = x, store.WhereFaster, x.widen(t.src.Query)
	} else {
		t.axis, t.use = newAxis(src.Query, t.sessions, timelineSteps, 0), store.WhereEvicted
	}
	a := &TimelineAnswer{Tracks: t.tracks(), Caption: "Steps of " + term.Duration(t.step) + "."}
	values, byThread := t.values()
	byType, threads := t.markers()
	if t.summarised {
		a.Caption += " Summaries count markers by type. Zoom in for their threads, where the markers are still there."
	}
	for thread, track := range byThread {
		threads[thread] = append([]weighed{track}, threads[thread]...)
	}
	memory, counters := t.counters()
	a.Tracks.Tracks = slices.Concat(values, memory, heaviestFirst(byType), counters, heaviestFirst(threads))
	if a.Bands = t.pauses(); t.read.Failure != nil || len(a.Tracks.Tracks)+len(a.Bands) == 0 {
		return nil, t.read.Err()
	}
	return a, t.read.Partial
}

type timeline struct {
	axis
	ctx      context.Context
	src      analysis.Source
	use      store.SummaryUse // for markers and counters
	sessions map[store.SessionID]*store.SessionInfo
	read     analysis.Outcome

	summarised bool // some markers were counted by summaries
}

// events returns the query for markers, counters and pauses, of which a kind and a type say nothing.
func (t *timeline) events() store.Query {
	q := t.src.Query
	q.Kind, q.Type, q.Summaries = "", "", store.Summaries{Use: t.use, Step: t.step}
	return q
}

// warnOfBasis says so if markers or counters come from summaries, or are missing.
func (t *timeline) warnOfBasis(of store.Subject) {
	src := t.src
	src.Query = t.events()
	_, err := question.WarnOfBasis(t.ctx, src, of)
	t.read.Note(err)
}

func (t *timeline) pauses() (bands []Span) {
	all, err := analysis.Collect(t.src.View.Pauses(t.ctx, t.events()))
	t.read.Note(err)
	for i, p := range all {
		if s := t.sessions[p.Session]; s != nil && p.End.IsZero() {
			all[i].End = latest(s.End, p.Start)
		}
	}
	if len(all) > mostPauses {
		t.src.Warnf("only the longest %d of %s are drawn", mostPauses, term.Count(len(all), "pause"))
		slices.SortStableFunc(all, func(a, b store.Pause) int { return cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start)) })
	}
	for _, p := range all[:min(len(all), mostPauses)] {
		bands = append(bands, t.span(p.Start, p.End, spanText("a pause of", term.Duration(p.End.Sub(p.Start))+":", p.Reason)))
	}
	return bands
}

// A weighed is a track, and its share of all the tracks of its sort.
type weighed struct {
	Track
	share float64
}

// heaviestFirst keeps the tracks of one group together.
func heaviestFirst(groups map[string][]weighed) (tracks []Track) {
	weight := func(group string) (sum float64) {
		for _, w := range groups[group] {
			sum += w.share
		}
		return sum
	}
	for _, group := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a, b)) }) {
		for _, w := range groups[group] {
			tracks = append(tracks, w.Track)
		}
	}
	return tracks
}

// threadTitle tells threads of one name apart.
func threadTitle(t store.Thread) string {
	title := fmt.Sprintf("Thread %d", t.ID)
	if t.Name != "" && t.ID != 0 {
		title = fmt.Sprintf("%s (%d)", t.Name, t.ID)
	} else if t.Name != "" {
		title = t.Name
	}
	if t.ProcessName != "" {
		title += " of " + t.ProcessName
	}
	return title
}

// fold keeps the heaviest mostThreads of some sums, and has add put the rest in one more.
func fold[T any](sums map[string]*T, things string, weight func(*T) float64, add func(into, other *T)) {
	if len(sums) <= mostThreads+1 {
		return
	}
	rest := slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Or(cmp.Compare(weight(sums[b]), weight(sums[a])), cmp.Compare(a, b)) })[mostThreads:]
	into := sums[rest[0]]
	for _, title := range rest {
		if sums[title] != into {
			add(into, sums[title])
		}
		delete(sums, title)
	}
	sums[term.Number(len(rest))+" other "+things] = into
}

// A stepSums has a number for each step that has one. There may be very many threads, of few steps each.
type stepSums map[int]float64

func (s stepSums) addAll(other stepSums) {
	for i, v := range other {
		s[i] += v
	}
}

func (s stepSums) list(steps int) []float64 {
	all := make([]float64, steps)
	for i, v := range s {
		all[i] = v
	}
	return all
}

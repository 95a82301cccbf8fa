package postmortem

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/crashreport"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/store"
)

// trendLength is how far back counters are shown.
const trendLength = 5 * time.Minute

// gather returns the report of the session that ended last. If the store is damaged, it returns what is intact and an
// error that matches store.ErrPartial.
func gather(ctx context.Context, view *store.View, sessions []store.SessionInfo, opts *Question) (*Report, error) {
	g := &gatherer{ctx: ctx, view: view, opts: opts}
	s, stretch := endedLast(ctx, view, sessions, &g.read)
	g.all = store.Query{Sessions: []store.SessionID{s.ID}}
	g.Report = Report{Session: analysis.NewSession(s), Ended: stretch.end, ClockStep: stretch.step, stretch: stretch}
	g.Markers, g.Unfinished, g.Pauses = []render.Marker{}, []Unfinished{}, []analysis.Pause{}
	g.Kept = s.Gone != nil
	if g.ending(s); g.Ended.Before(stretch.end) { // its parent wrote on after its death
		g.stretch.end = g.Ended
	}
	if g.length = g.Ended.Sub(s.Start); stretch.step > 0 {
		g.length = max(g.Ended.Add(stretch.step).Sub(s.Created), 0)
	}
	if g.Kept {
		g.CPU, g.Heap = g.hotInSummary(store.CPU, ""), g.hotInSummary(store.Heap, "inuse_space")
	} else {
		g.cpu(s)
		g.heap()
	}
	g.counters(s)
	g.goroutines()
	g.markers(s)
	if g.read.Failure != nil {
		return nil, g.read.Failure
	}
	return &g.Report, g.read.Partial
}

type gatherer struct {
	Report
	ctx  context.Context
	view *store.View
	opts *Question
	all  store.Query
	read analysis.Outcome

	keptMarkers []store.Marker
}

func (g *gatherer) ending(s store.SessionInfo) {
	g.Cause = map[store.Status]Cause{store.Live: Running, store.Closed: Closed, store.Crashed: Unknown}[s.Status]
	if s.Status != store.Crashed && s.Exit == nil {
		return
	}
	analysis.Each(&g.read, g.view.Endings(g.ctx, g.all), analysis.Always(func(e store.SessionEnding) { g.Session.Ending = &e.Ending }))
	if e := g.Session.Ending; e != nil && e.Cause != store.CauseOOM && e.Cause != store.CauseHang {
		g.Cause = e.Cause
	}
	words := g.lastWords(s)
	if words.Text == "" {
		return
	}
	if g.Crash, g.Ended = crashreport.Parse(words.Text), crashreport.TimeOf(words, g.Ended); g.Crash.Cause != Unknown {
		g.Cause = g.Crash.Cause
	}
}

func (g *gatherer) hot(q store.Query) *Hot {
	tree, err := g.view.CallTree(g.ctx, q)
	if errors.Is(err, store.ErrAmbiguous) {
		return nil // an import of unlike files; top says how to choose
	}
	if g.read.Note(err); tree == nil || tree.Total == 0 {
		return nil
	}
	_, traced := g.Session.Labels[conventions.TraceThreshold]
	top, recorder := topOfProgram(tree, traced)
	top.Estimated, err = analysis.Source{View: g.view, Query: q}.Estimated(g.ctx, top.Measure)
	g.read.Note(err)
	top.Functions = slices.DeleteFunc(top.Functions, func(f analysis.Function) bool { return f.Self == 0 })
	top.Functions = top.Functions[:min(len(top.Functions), g.opts.Limit)]
	return &Hot{Top: top, Since: q.Since, Recorder: recorder}
}

// hotInLastProfile is hot for the last profile of q's kind and type.
func (g *gatherer) hotInLastProfile(q store.Query) *Hot {
	var last store.ProfileInfo
	q.Since, q.After = time.Time{}, 0
	analysis.Each(&g.read, g.view.ProfileInfos(g.ctx, q), analysis.Always(func(p store.ProfileInfo) {
		if g.stretch.step > 0 || p.Time.After(last.Time) {
			last = p
		}
	}))
	if last.Index == 0 {
		return nil
	}
	if q.Since = last.Time; g.stretch.step > 0 {
		q.After = last.Index - 1
	}
	hot := g.hot(q)
	if hot != nil {
		hot.Since = g.stretch.adjust(last.Index, last.Time)
	}
	return hot
}

func (g *gatherer) cpu(s store.SessionInfo) {
	q := g.all
	if q.Kind, q.Since = store.CPU, g.stretch.end.Add(-g.opts.Last); len(s.Types[store.CPU]) == 0 {
		q.Kind = store.Wall
	}
	q.After = g.stretch.after
	if g.CPU = g.hot(q); g.CPU == nil { // its profiles may be longer than the window
		if g.CPU = g.hotInLastProfile(q); g.CPU != nil {
			q.Since = g.CPU.Since
		}
	}
	if start := g.Ended.Add(-g.length); g.CPU != nil && g.CPU.Since.Before(start) {
		g.CPU.Since = start
	}
	analysis.Each(&g.read, g.view.Pauses(g.ctx, store.Query{Sessions: q.Sessions, Since: q.Since}), analysis.Always(func(p store.Pause) {
		g.Pauses = append(g.Pauses, analysis.NewPause(p))
	}))
}

func (g *gatherer) heap() {
	q := g.all
	q.Kind, q.Type = store.Heap, "inuse_space"
	g.Heap = g.hotInLastProfile(q)
}

func (g *gatherer) counters(s store.SessionInfo) {
	since, trends := g.stretch.end.Add(-trendLength), map[string]*Trend{}
	g.eachCounterValue(func(v store.CounterValue) {
		if trends[v.Counter.Name] == nil {
			trends[v.Counter.Name] = &Trend{}
		}
		t, p := trends[v.Counter.Name], Point{g.stretch.adjust(v.Index, v.Time), int64(v.Value)}
		if p.Time.Before(since) { // only the level that the trend starts from is kept
			t.Points, p.Time = t.Points[:0], since
		}
		t.Points = append(t.Points, p)
	})
	for _, t := range trends {
		slices.SortStableFunc(t.Points, func(a, b Point) int { return a.Time.Compare(b.Time) })
	}
	g.Goroutines = trends["goroutines"]
	g.Dropped = int64(s.Dropped)
	if dropped := trends["dropped"]; dropped != nil { // it is all that the first release recorded
		g.Dropped = max(g.Dropped, dropped.Last())
	}
	if trends["rss"] != nil || trends["heap"] != nil {
		g.Memory = &Memory{RSS: trends["rss"], Heap: trends["heap"]}
		if limit := trends["memory_limit"]; limit != nil {
			g.Memory.Limit = limit.Last()
		}
		m := g.Memory
		m.NearLimit = m.RSS != nil && crashreport.NearLimit(m.RSS.Last(), m.Limit)
	}
}

func (g *gatherer) markers(s store.SessionInfo) {
	moments := crashreport.Moments{Keep: g.opts.Limit}
	var unfinished []store.Marker
	if s.Markers > manyMarkers && !g.Kept {
		unfinished = g.readTail(&s, &moments)
	} else {
		unfinished = g.readMarkers(&moments)
	}
	for _, m := range g.keptMarkers {
		moments.AddMarker(m)
	}
	for _, m := range moments.Last() {
		g.Markers = append(g.Markers, render.NewMarker(&m))
	}
	slices.SortStableFunc(g.Markers, func(a, b render.Marker) int { return g.timeOf(a).Compare(g.timeOf(b)) })
	slices.SortStableFunc(unfinished, func(a, b store.Marker) int {
		return g.stretch.adjust(a.Index, a.Start).Compare(g.stretch.adjust(b.Index, b.Start))
	})
	for _, m := range unfinished[:min(len(unfinished), g.opts.Limit)] {
		u := Unfinished{Marker: render.NewMarker(&m)}
		if seen := moments.StackOf(m.Start); seen != nil {
			u.Stack, u.Frames, u.Seen = render.StackNames(seen.Stack), crashreport.StackOf(seen.Stack), g.stretch.adjust(seen.Index, seen.Start)
		}
		g.Unfinished = append(g.Unfinished, u)
	}
	g.UnfinishedCount = len(unfinished)
}

// readMarkers gives moments every marker, and returns the starts that have no end.
func (g *gatherer) readMarkers(moments *crashreport.Moments) []store.Marker {
	var pairing events.Pairing
	analysis.Each(&g.read, g.view.EvictedStarts(g.ctx, g.all), analysis.Always(func(m store.Marker) { pairing.Add(&m) }))
	q := g.all
	if g.Kept {
		q.Summaries.Use = store.WhereEvicted // for the intervals that never ended
	}
	analysis.Each(&g.read, g.view.Markers(g.ctx, q), analysis.Always(func(m store.Marker) {
		g.InputCut = m.Type.Name() == conventions.InputCutType
		pairing.Add(&m)
		moments.AddMarker(m)
	}))
	return pairing.Unfinished()
}

package postmortem

import (
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

// lastWords returns the session's crash report. If its last records are gone, that is what its summary
// keeps, and the rest of the postmortem comes from there too.
func (g *gatherer) lastWords(s store.SessionInfo) (words store.CrashReport) {
	if s.Gone == nil {
		var err error
		words, err = g.view.CrashReport(g.ctx, s.ID)
		if g.read.Note(err); words.Text != "" || !g.hasLostItsEnd(s) {
			return words
		}
	}
	g.Kept = true
	analysis.Each(&g.read, g.view.KeptCrashes(g.ctx, g.all), analysis.Always(func(kept store.KeptCrash) {
		words, g.keptMarkers = kept.CrashReport, kept.Markers
	}))
	return words
}

// hasLostItsEnd reports whether a session's last chunk was evicted before an earlier one, which it may
// share with a pinned session.
func (g *gatherer) hasLostItsEnd(s store.SessionInfo) (lost bool) {
	analysis.Each(&g.read, g.view.Sessions(g.ctx, g.all), analysis.Always(func(left store.SessionInfo) { lost = left.Status != s.Status }))
	return lost
}

// hotInSummary is hot for the last span that a summary has, whose width is not known.
func (g *gatherer) hotInSummary(kind store.Kind, valueType string) *Hot {
	q := g.all
	q.Kind, q.Type, q.Summaries = kind, valueType, store.Summaries{Use: store.WhereEvicted, Paths: true}
	for width := time.Minute; ; width *= 8 {
		if q.Since = g.stretch.end.Add(-width); width >= g.length {
			q.Since = time.Time{}
		}
		hot := g.hot(q)
		if hot != nil {
			hot.Since = later(q.Since, g.Session.Start)
		}
		if hot != nil || q.Since.IsZero() || width > time.Hour*24*365 {
			return hot
		}
	}
}

// eachCounterValue visits the session's counters, or the first and the last value in each span of its summary.
func (g *gatherer) eachCounterValue(visit func(store.CounterValue)) {
	q := g.all
	if g.Kept {
		q.Summaries.Use = store.WhereEvicted
		analysis.Each(&g.read, g.view.CounterStats(g.ctx, q), analysis.Always(func(s store.CounterStats) {
			visit(store.CounterValue{Counter: &s.Counter, Time: s.Start, Value: s.First})
			visit(store.CounterValue{Counter: &s.Counter, Time: s.End, Value: s.Last})
		}))
	}
	analysis.Each(&g.read, g.view.Counters(g.ctx, q), analysis.Always(visit))
}

func (p printer) kept() {
	if e := p.Session.Ending; p.Kept && p.Crash == nil && e != nil && e.Function != "" && e.Cause != store.CauseHang {
		p.line("Its report is gone. It said %q, in %s.", e.Title, p.out.Function(e.Function))
	}
	if gone := p.Session.Gone; gone != nil && !gone.By.IsZero() {
		p.line("Its records are gone: they were %s by %s. This is what its summary keeps.", gone.Cause, p.out.Time(gone.By))
	} else if p.Kept {
		p.line("Its last records are gone. This is what its summary keeps.")
	}
}

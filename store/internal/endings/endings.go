// Package endings says why sessions ended: from their summaries where those know, and otherwise from
// their reports and last records.
package endings

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/profstore/profstore/internal/crashreport"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/query"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// Reports returns a session's crash report, which may still be in a file.
type Reports func(context.Context, *catalog.Catalog, model.SessionID) (model.CrashReport, error)

// List answers [store.Store.Endings].
func (reports Reports) List(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.SessionEnding) bool) error {
	set, err := cat.Summaries()
	if err != nil {
		return err
	}
	var failure, partial error
	err = query.Sessions(ctx, cat, q, func(s model.SessionInfo) bool {
		outcome := keptOutcome(set, s)
		if outcome == nil {
			if s.Gone != nil || s.Status != model.Crashed && s.Exit == nil {
				return true
			}
			var e *evidence
			if e, failure = reports.gather(ctx, cat, s.ID); failure != nil {
				return false
			}
			if outcome, partial = e.outcome(), cmp.Or(e.partial, partial); e.failure != nil {
				failure = e.failure
				return false
			}
		}
		for _, b := range outcome.Bursts {
			if !yield(model.SessionEnding{
				Ending: outcome.Ending, Session: s.ID, Name: s.Name, Labels: s.Labels,
				Merged: s.Merged > 0, Count: int(b.Count), First: clock.Time(b.Times.Min), Last: clock.Time(b.Times.Max),
			}) {
				return false
			}
		}
		return true
	})
	return cmp.Or(failure, err, partial)
}

// keptOutcome returns nil unless a summary covers the session to its end.
func keptOutcome(set *summary.Set, s model.SessionInfo) *summary.Outcome {
	if parts := set.Sessions[s.ID]; len(parts) > 0 && parts[len(parts)-1].Through >= s.Last {
		return parts[len(parts)-1].Outcome
	}
	return nil
}

// Keep gives a session's last part its outcome and, for a crash, what its postmortem needs.
func (reports Reports) Keep(ctx context.Context, cat *catalog.Catalog, p *summary.Part) error {
	e, err := reports.gather(ctx, cat, p.Session)
	if err != nil {
		return err
	}
	if p.Outcome = e.outcome(); p.IsCrash() {
		const maxStillOpen = 8
		stillOpen := e.moments().StillOpen()
		p.SetLastWords(e.report, append(e.moments().Last(), stillOpen[:min(len(stillOpen), maxStillOpen)]...))
	}
	return e.failure // what damage took is gone for good
}

// keptMarkers is how many of its last log lines, and of its last other markers, a crash keeps.
const keptMarkers = 8

// evidence is what the store has of a session's end.
type evidence struct {
	session *catalog.Session
	report  model.CrashReport
	moments func() *crashreport.Moments // reads them when they are first asked for

	failure, partial error
}

func (reports Reports) gather(ctx context.Context, cat *catalog.Catalog, id model.SessionID) (e *evidence, err error) {
	e = &evidence{}
	if e.session, err = cat.Session(id); err != nil {
		return nil, err
	}
	e.report, err = reports(ctx, cat, id)
	e.note(err)
	e.moments = sync.OnceValue(func() *crashreport.Moments {
		m := &crashreport.Moments{End: e.session.End, Keep: keptMarkers}
		e.note(query.LastEvents(ctx, cat, e.session, m.AddMarker, m.AddCounter))
		return m
	})
	return e, e.failure
}

func (e *evidence) note(err error) {
	if errors.Is(err, model.ErrPartial) {
		e.partial = err
	} else if !errors.Is(err, model.ErrNoSession) { // it has only just been evicted
		e.failure = cmp.Or(e.failure, err)
	}
}

func (e *evidence) outcome() *summary.Outcome {
	s := e.session
	ending := crashreport.Diagnose(crashreport.Evidence{Name: s.Name, Imported: s.Imported, Report: e.report.Text, Exit: s.Exit, Moments: e.moments})
	return summary.NewOutcome(ending, s.Exit, crashreport.TimeOf(e.report, s.End))
}

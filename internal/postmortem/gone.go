package postmortem

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/store"
)

// gatherGone returns what its summary keeps of the selected session that ended last, where none has any
// records left: how it ended, and the start of its crash report.
func gatherGone(ctx context.Context, src analysis.Source) (*Report, error) {
	sessions, err := analysis.Collect(src.View.Sessions(ctx, src.ForTotals().Query))
	if analysis.Failed(err) {
		return nil, err
	}
	if sessions = slices.DeleteFunc(sessions, func(s store.SessionInfo) bool { return s.Gone == nil }); len(sessions) == 0 {
		return nil, errors.Join(store.ErrNoData, err)
	}
	s := slices.MaxFunc(sessions, func(a, b store.SessionInfo) int { return a.End.Compare(b.End) })
	r := &Report{
		Session: analysis.NewSession(s), Cause: Unknown, Ended: s.End, length: s.End.Sub(s.Start), Dropped: int64(s.Dropped),
		Markers: []render.Marker{}, Unfinished: []render.Marker{}, Pauses: []analysis.Pause{},
	}
	if s.Status == store.Closed {
		r.Cause = Closed
	}
	var read analysis.Outcome
	analysis.Each(&read, src.View.KeptCrashes(ctx, store.Query{Sessions: analysis.IDsOf(&s)}), analysis.Always(func(kept store.KeptCrash) {
		r.Crash = parseCrash(kept.Text)
		r.Cause = r.Crash.Cause
	}))
	if read.Failure != nil {
		return nil, read.Failure
	}
	return r, cmp.Or(read.Partial, err)
}

func (p printer) gone() {
	if gone := p.Session.Gone; gone != nil && gone.By.IsZero() {
		p.line("Its records are gone: they were %s.", gone.Cause)
	} else if gone != nil {
		p.line("Its records are gone: they were %s by %s.", gone.Cause, p.out.Time(gone.By))
	}
}

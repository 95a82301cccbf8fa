package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// Basis answers [store.Store.Basis].
func Basis(ctx context.Context, cat *catalog.Catalog, q model.Query, of model.Subject) (b model.Basis, err error) {
	if of != model.OfProfiles {
		q.Type = ""
	}
	sel := newSelection(cat, q)
	if sel.summaries, err = cat.Summaries(); err != nil {
		return b, err
	}
	sel.forBasis = true
	if err := sel.selectSessions(ctx); err != nil {
		return b, err
	}
	sel.useSummaries(of)
	var summarised, in, out []model.Gap
	for _, j := range sel.judged {
		stretch := model.Gap{Stretch: stretchOf(j.session.Name, j.times), Session: j.session.ID}
		stretch.Width = time.Duration(j.Width)
		if j.verdict.isUsed() {
			b.Spans++
		}
		switch j.verdict {
		case onlyCopy:
			summarised = append(summarised, stretch)
		case roundedIn:
			summarised, in = append(summarised, stretch), append(in, stretch)
		case roundedOut:
			out = append(out, stretch)
		case unanswerable:
			b.Missing = sel.addGap(b.Missing, j.session, sel.goneTimes(j.Span), model.Unanswerable)
		case unreadable:
			b.Missing = sel.addGap(b.Missing, j.session, sel.goneTimes(j.Span), model.Unreadable)
		case savesTime:
			b.Grain = max(b.Grain, stretch.Width)
		case irrelevant, fromDetail:
		}
	}
	for _, s := range sel.sessions {
		b.Missing = append(b.Missing, sel.gapsOf(s, of)...)
	}
	b.Missing = joinGaps(append(b.Missing, sel.lostSessions()...), true)
	b.Summarised, b.RoundedIn, b.RoundedOut = stretchesOf(summarised, false), stretchesOf(in, true), stretchesOf(out, true)
	return b, nil
}

func stretchOf(name string, times index.Range) model.Stretch {
	s := model.Stretch{Name: name, End: clock.Time(times.Max)}
	if times.Min > 0 {
		s.Start = clock.Time(times.Min)
	}
	return s
}

// addGap appends the part of some times that is in the window, if there is any.
func (sel *selection) addGap(gaps []model.Gap, s *selected, times index.Range, cause model.GapCause) []model.Gap {
	if !times.Overlaps(sel.window) {
		return gaps
	}
	times = index.Range{Min: max(times.Min, sel.window.Min), Max: min(times.Max, sel.window.Max)}
	return append(gaps, model.Gap{Stretch: stretchOf(s.Name, times), Session: s.ID, Cause: cause})
}

// A run is some of a session's records that follow each other, by how many come before them.
type run struct {
	from, to uint64
	times    index.Range
}

// gapsOf finds the records of a session that neither a chunk nor a summary has.
func (sel *selection) gapsOf(s *selected, of model.Subject) (gaps []model.Gap) {
	if has := [...]uint64{s.Profiles + s.Samples, s.Markers, s.Counters}; has[of] == 0 && (s.RawBlocks > 0 || s.Profiles+s.Samples+s.Markers+s.Counters == 0 && !s.Truncated) {
		return nil
	}
	var runs []run
	for _, p := range s.Parts {
		earlier := p.SessionHeader().Earlier
		runs = append(runs, run{earlier, earlier + p.Counts.Total(), p.Times.Union(emptyAt(p.Times, p.Chunk.Written))})
	}
	for _, p := range s.summary {
		runs = append(runs, run{p.Header.Earlier, p.End(), p.Times.Union(emptyAt(p.Times, clock.Time(p.Written)))})
		if s.EvictedRecords > 0 || sel.isGone(p.Through.Chunk()) { // or else the records answer
			gaps = sel.addGap(gaps, s, p.Deleted, model.SummaryDeleted)
		}
		if p.Damaged {
			gaps = sel.addGap(gaps, s, p.Times, model.Unreadable)
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.from, b.from) })
	reached := run{}
	if !s.Imported {
		reached.times.Max = s.Start.UnixNano()
	}
	for _, next := range runs {
		if next.from > reached.to {
			between := index.Range{Min: min(reached.times.Max, next.times.Min), Max: max(reached.times.Max, next.times.Min)}
			if between.Max-between.Min > 1 { // the two ends are records that are still there
				between = index.Range{Min: between.Min + min(between.Min, 1), Max: between.Max - 1}
			}
			gaps = sel.addGap(gaps, s, between, sel.whyGone(s.ID))
		}
		if next.to >= reached.to {
			reached = next
		}
	}
	if last := len(s.summary) - 1; last >= 0 && s.summary[last].Status == model.Live && s.Gone != nil {
		gaps = sel.addGap(gaps, s, index.Range{Min: reached.times.Max, Max: max(reached.times.Max, sel.OldestWrite())}, sel.whyGone(s.ID))
	}
	return gaps
}

// emptyAt returns a moment that stands for records with no time of their own, or no time if they have one.
func emptyAt(times index.Range, written time.Time) index.Range {
	if !times.Empty() {
		return index.NoTime()
	}
	return record.Lasting(written.UnixNano(), 0)
}

func (sel *selection) whyGone(id model.SessionID) model.GapCause {
	for _, f := range sel.summaries.Files {
		if f.Fault() != nil && f.Sessions.Has(uint64(id)) {
			return model.Unreadable
		}
	}
	if sel.summaries.Forgotten.Has(uint64(id)) {
		return model.SummaryDeleted
	}
	return model.Unsummarised
}

// lostSessions returns the gaps of sessions that the query cannot select, because too little
// of them is left.
func (sel *selection) lostSessions() (gaps []model.Gap) {
	q, set := &sel.query, sel.summaries
	add := func(name string, times index.Range, cause model.GapCause) {
		if q.Name == "" || name == "" || name == q.Name {
			gaps = sel.addGap(gaps, &selected{Session: &catalog.Session{SessionInfo: model.SessionInfo{Name: name}}}, times, cause)
		}
	}
	for _, f := range sel.lostFiles() {
		add(f.Name, f.Lifetime, model.Unreadable)
	}
	for _, id := range q.Sessions {
		if group := set.GroupOf(id); group != nil && sel.sessions[group.Session] == nil {
			add(group.Header.Name, group.Lifetime, model.Unanswerable)
		}
	}
	if len(q.Sessions) > 0 || q.Status == model.Live {
		return gaps
	}
	for _, l := range set.Losses {
		add(l.Name, l.Times, model.SummaryDeleted)
	}
	if untraced := sel.Untraced(set); !untraced.Sessions.Empty() {
		add("", index.Range{Max: untraced.Before}, model.Unsummarised)
	}
	return gaps
}

// joinGaps makes one of those of a name and a cause. If keepApart, it joins only those that
// touch, and those that a question could not use.
func joinGaps(gaps []model.Gap, keepApart bool) (joined []model.Gap) {
	slices.SortFunc(gaps, func(a, b model.Gap) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cause, b.Cause), a.Start.Compare(b.Start), cmp.Compare(a.Session, b.Session))
	})
	for _, next := range gaps {
		last := len(joined) - 1
		if last < 0 || joined[last].Name != next.Name || joined[last].Cause != next.Cause ||
			keepApart && next.Cause != model.Unanswerable && next.Start.After(joined[last].End) {
			joined = append(joined, next)
			continue
		}
		into := &joined[last]
		if into.Width = max(into.Width, next.Width); next.End.After(into.End) {
			into.End = next.End
		}
		if into.Session != next.Session {
			into.Session = 0
		}
	}
	slices.SortStableFunc(joined, func(a, b model.Gap) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Start.Compare(b.Start)) })
	return joined
}

func stretchesOf(gaps []model.Gap, keepApart bool) (all []model.Stretch) {
	for _, g := range joinGaps(gaps, keepApart) {
		all = append(all, g.Stretch)
	}
	return all
}

package events

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// An IntervalState says whether an interval has ended.
type IntervalState string

// The states.
const (
	Finished      IntervalState = "finished"
	InProgress    IntervalState = "running"
	NeverFinished IntervalState = "unfinished"
)

// An Interval is a request, or any other marker that lasts.
type Interval struct {
	ID    string
	State IntervalState
	Start time.Time
	// Duration, unless it has finished, runs until its session was last seen.
	Duration time.Duration
	// Explained says that execution traces cover at least half of it.
	Explained bool

	Marker  store.Marker
	Session *store.SessionInfo
}

// End returns when it ended, or was last known to go on.
func (in *Interval) End() time.Time { return in.Start.Add(in.Duration) }

// Window returns the query for what its session recorded meanwhile.
func (in *Interval) Window() store.Query {
	return store.Query{Sessions: []store.SessionID{in.Session.ID}, Since: in.Start, Until: in.End().Add(1)}
}

// TraceWindow is Window for traces, which may have been kept.
func (in *Interval) TraceWindow() store.Query {
	q := in.Window()
	q.Summaries.Use = store.WhereEvicted
	return q
}

func newInterval(m store.Marker, session *store.SessionInfo) Interval {
	in := Interval{
		ID:    conventions.IntervalID{Session: uint64(m.Session), Start: m.Start.UnixNano()}.String(),
		State: Finished, Start: m.Start, Duration: m.End.Sub(m.Start), Marker: m, Session: session,
	}
	if session.Imported { // where many may start at once
		in.ID += fmt.Sprintf(".%04x", uint16(crc32.ChecksumIEEE([]byte(m.Name+"\x00"+m.Thread.String()))))
	}
	if m.Phase == markers.Start {
		if in.State, in.Duration = NeverFinished, max(session.End.Sub(m.Start), 0); session.Status == store.Live {
			in.State = InProgress
		}
	}
	return in
}

// IntervalID returns the ID by which FindInterval finds a marker that lasts.
func IntervalID(m *store.Marker, session *store.SessionInfo) string {
	return newInterval(*m, session).ID
}

// JoinHalves returns one marker for an interval's start and end. Of a key that both have, it keeps
// the end's value.
func JoinHalves(start, end *store.Marker) store.Marker {
	m := *end
	m.Phase, m.Start, m.Type = markers.Interval, start.Start, cmp.Or(end.Type, start.Type)
	m.Attrs = append(slices.DeleteFunc(slices.Clone(start.Attrs), func(a markers.Attr) bool {
		_, repeated := Attr(end, a.Key)
		return repeated
	}), end.Attrs...)
	return m
}

// Slowest returns the n longest intervals that f accepts, or all for 0, longest first. Those that
// have not finished count too, and so do the few that are kept of those that are evicted.
// Where an end says when it started, f sees only the end.
func Slowest(ctx context.Context, src analysis.Source, f *MarkerFilter, n int) ([]Interval, error) {
	var read analysis.Outcome
	sessions := markerSessions(ctx, src, &read)
	longest, err := src.View.LongestMarkers(ctx, src.Query, n, func(m *store.Marker) bool { return f.Accepts(m, m) })
	read.Note(err)
	analysis.Each(&read, src.View.KeptMarkers(ctx, src.Query), analysis.Always(func(m store.Marker) {
		if f.Accepts(&m, &m) {
			longest = append(longest, m)
		}
	}))
	var all []Interval
	for _, m := range longest {
		if sessions[m.Session] != nil {
			all = append(all, newInterval(m, sessions[m.Session]))
		}
	}
	anyLength := *f
	anyLength.MinDuration, anyLength.MaxDuration = 0, 0
	unpaired(ctx, src, &read, func(m store.Marker) {
		if sessions[m.Session] == nil || !anyLength.Accepts(&m, &m) {
			return
		}
		if in := newInterval(m, sessions[m.Session]); f.acceptsLength(in.Duration) && touches(&src.Query, in.Start, in.End()) {
			if all = append(all, in); n > 0 && len(all)/2 > max(n, 1000) {
				all = longestOf(all, n)
			}
		}
	})
	all = longestOf(all, n)
	markExplained(ctx, src, all, &read)
	if read.Failure != nil {
		return nil, read.Failure
	}
	return all, read.Partial
}

func longestOf(all []Interval, n int) []Interval {
	slices.SortStableFunc(all, func(a, b Interval) int { return cmp.Compare(b.Duration, a.Duration) })
	return all[:min(cmp.Or(n, len(all)), len(all))]
}

func touches(q *store.Query, start, end time.Time) bool {
	return !end.Before(q.Since) && (q.Until.IsZero() || start.Before(q.Until))
}

// markerSessions returns the sessions that may have selected markers.
func markerSessions(ctx context.Context, s analysis.Source, read *analysis.Outcome) map[store.SessionID]*store.SessionInfo {
	sessions := map[store.SessionID]*store.SessionInfo{}
	analysis.Each(read, s.View.Sessions(ctx, store.Query{Name: s.Query.Name, Status: s.Query.Status, Summaries: store.Summaries{Use: store.WhereEvicted}}), analysis.Always(func(info store.SessionInfo) {
		sessions[info.ID] = &info
	}))
	return sessions
}

// Unfinished returns the starts of the selected intervals that have no end, without reading the others.
func Unfinished(ctx context.Context, s analysis.Source, read *analysis.Outcome) (starts []store.Marker) {
	unpaired(ctx, s, read, func(m store.Marker) {
		if m.Phase == markers.Start {
			starts = append(starts, m)
		}
	})
	return starts
}

// OpenBefore returns the starts of the intervals that began before the window, reach into it and have no
// end. Reading the window does not find those, though they are what a hang consists of.
func OpenBefore(ctx context.Context, s analysis.Source, sessions map[store.SessionID]*store.SessionInfo, read *analysis.Outcome) []store.Marker {
	since := s.Query.Since
	if since.IsZero() {
		return nil
	}
	return slices.DeleteFunc(Unfinished(ctx, s, read), func(m store.Marker) bool {
		return !m.Start.Before(since) || sessions[m.Session] == nil || sessions[m.Session].End.Before(since)
	})
}

// unpaired visits the intervals that no single marker describes, whatever their time: those whose end
// does not say when they started, and those with no end.
func unpaired(ctx context.Context, s analysis.Source, read *analysis.Outcome, visit func(store.Marker)) {
	var pairing Pairing
	var evicted []store.Marker
	analysis.Each(read, s.View.EvictedStarts(ctx, s.Query), analysis.Always(func(m store.Marker) { evicted = append(evicted, m) }))
	for _, m := range evicted {
		if !isNamedByAnEnd(ctx, s, &m, read) {
			pairing.Add(&m)
		}
	}
	analysis.Each(read, s.View.UnpairedMarkers(ctx, s.Query), analysis.Always(func(m store.Marker) {
		named := !m.Start.IsZero()
		if start, paired := pairing.Add(&m); paired && !named {
			visit(JoinHalves(&start, &m))
		}
	}))
	for _, m := range pairing.Unfinished() {
		visit(m)
	}
}

// isNamedByAnEnd reports whether a stored end says that it belongs to a start.
func isNamedByAnEnd(ctx context.Context, s analysis.Source, start *store.Marker, read *analysis.Outcome) (named bool) {
	q := store.Query{Sessions: []store.SessionID{start.Session}, Since: start.Start, Until: start.Start.Add(1)}
	analysis.Each(read, s.View.Markers(ctx, q), analysis.Always(func(m store.Marker) {
		named = named || m.Phase == markers.End && m.Name == start.Name && m.Start.Equal(start.Start)
	}))
	return named
}

func markExplained(ctx context.Context, s analysis.Source, all []Interval, read *analysis.Outcome) {
	q := store.Query{Summaries: store.Summaries{Use: store.WhereEvicted}}
	for i := range all {
		q.Sessions = append(q.Sessions, all[i].Session.ID)
	}
	traces := map[store.SessionID][]store.TraceInfo{}
	analysis.Each(read, s.View.TraceInfos(ctx, q), analysis.Always(func(t store.TraceInfo) { traces[t.Session] = append(traces[t.Session], t) }))
	for _, list := range traces {
		slices.SortFunc(list, func(a, b store.TraceInfo) int { return a.End.Compare(b.End) })
	}
	for i := range all {
		in, list := &all[i], traces[all[i].Session.ID]
		first, _ := slices.BinarySearchFunc(list, in.Start, func(t store.TraceInfo, at time.Time) int { return t.End.Compare(at) })
		var covered time.Duration
		for _, t := range list[first:] {
			if t.Start.After(in.End()) {
				break
			}
			end := t.End
			if in.State != Finished && in.End().Sub(end) <= MaxAssumed {
				end = in.End()
			}
			covered += min(end.Sub(in.Start), in.Duration) - max(t.Start.Sub(in.Start), 0)
			in.Explained = 2*covered >= in.Duration
		}
	}
}

// MaxAssumed is how long after a trace's end an unfinished interval is taken to have gone on waiting.
// The recorder stores a trace more often.
const MaxAssumed = 2 * time.Second

// WithStart gives an interval the attributes of its start too, if that is still stored.
func WithStart(ctx context.Context, s analysis.Source, in *Interval, read *analysis.Outcome) {
	// The end of a request repeats them.
	if t := in.Marker.Type.Name(); in.Marker.Phase != markers.End || t == conventions.HTTPType || t == conventions.RequestType {
		return
	}
	q := in.Window()
	q.Type, q.Until = in.Marker.Type.Name(), in.Start.Add(1)
	analysis.Each(read, s.View.Markers(ctx, q), analysis.Always(func(m store.Marker) {
		if in.Marker.Phase == markers.End && m.Phase == markers.Start && m.Name == in.Marker.Name && m.Thread.String() == in.Marker.Thread.String() {
			in.Marker = JoinHalves(&m, &in.Marker)
		}
	}))
}

// FindInterval returns the interval that has an ID. That may also be a trace ID, a whole traceparent,
// or the caller's own ID of a request. If several have it, it returns the longest.
func FindInterval(ctx context.Context, src analysis.Source, id string) (*Interval, error) {
	id = strings.TrimSpace(id)
	var found []Interval
	var read analysis.Outcome
	own, _, _ := strings.Cut(id, ".")
	if parsed, ok := conventions.ParseIntervalID(own); ok {
		at, exact := time.Unix(0, parsed.Start), src
		// A session that was copied from another store has a new ID, and its logs have the old one.
		for _, sessions := range [][]store.SessionID{{store.SessionID(parsed.Session)}, nil} {
			exact.Query = store.Query{Sessions: sessions, Since: at, Until: at.Add(1)}
			all, err := Slowest(ctx, exact, &MarkerFilter{start: at}, 0)
			read.Note(err)
			if found = slices.DeleteFunc(all, func(in Interval) bool { return !strings.HasSuffix(in.ID, id[len(own):]) }); len(found) > 0 {
				break
			}
		}
	}
	if len(found) == 0 && id != "" {
		if fields := strings.Split(id, "-"); len(fields) == 4 && len(fields[1]) == 32 {
			id = fields[1]
		}
		var err error
		found, err = Slowest(ctx, src, &MarkerFilter{incomingID: id}, 1)
		read.Note(err)
	}
	if len(found) == 0 {
		return nil, cmp.Or(read.Failure, error(&UnknownIntervalError{id}))
	}
	if WithStart(ctx, src, &found[0], &read); read.Failure != nil {
		return nil, read.Failure
	}
	return &found[0], read.Partial
}

// An UnknownIntervalError says that no interval has an ID.
type UnknownIntervalError struct{ ID string }

func (e *UnknownIntervalError) Error() string {
	return fmt.Sprintf("no request or span has the ID %q; it may have been evicted, and `profstore slow` lists those that are left", e.ID)
}

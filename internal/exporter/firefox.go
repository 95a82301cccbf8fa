package exporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/formats/firefox"
	"github.com/profstore/profstore/store"
)

// A firefoxExport gathers a selection in memory, since the format is columns.
type firefoxExport struct {
	firefox.Export
	read     analysis.Outcome
	sessions map[store.SessionID]*firefox.Recording
	keeps    func(*store.Stack) bool

	events, maxEvents int
}

func prepareFirefox(ctx context.Context, r Request) (Writer, error) {
	e, view := &firefoxExport{sessions: map[store.SessionID]*firefox.Recording{}, keeps: r.Filter.StackTest(), maxEvents: r.MaxEvents}, r.View

	e.read.Failure = r.warnOfEvictions(ctx)

	// Each later query is of these sessions, whatever else it matches.
	q := r.Query
	q.Sessions = nil
	analysis.Each(&e.read, view.Sessions(ctx, r.Query), func(s store.SessionInfo) error {
		q.Sessions, e.sessions[s.ID] = append(q.Sessions, analysis.IDsOf(&s)...), &firefox.Recording{Name: s.Name}
		e.Recordings = append(e.Recordings, e.sessions[s.ID])
		return nil
	})
	if e.read.Failure != nil || len(q.Sessions) == 0 {
		return nil, cmp.Or(e.read.Failure, store.ErrNoData)
	}
	e.addValues(ctx, view, q)

	q.Kind, q.Type = "", "" // they name values, and not markers or counters
	eachMarker(ctx, &e.read, view, q, func(m store.Marker) error {
		if r.Redact {
			m = redact(m)
		}
		return add(e, &e.timeline(m.Origin).Markers, m)
	})
	eachCounterValue(ctx, &e.read, view, q, func(v store.CounterValue) error { return add(e, &e.timeline(v.Origin).Counters, v) })
	analysis.Each(&e.read, view.Pauses(ctx, q), func(p store.Pause) error { return add(e, &e.timeline(p.Origin).Pauses, p) })
	analysis.Each(&e.read, view.Overheads(ctx, q), func(o store.Overhead) error { return add(e, &e.timeline(o.Origin).Overheads, o) })

	if e.read.Failure != nil || !slices.ContainsFunc(e.Recordings, func(r *firefox.Recording) bool { return r.Timeline.Len() > 0 }) {
		return nil, cmp.Or(e.read.Failure, errors.Join(store.ErrNoData, e.read.Partial))
	}
	return func(w io.Writer) error { return firefox.Write(w, &e.Export) }, e.read.Partial
}

func (e *firefoxExport) timeline(o store.Origin) *store.Timeline {
	return &e.sessions[o.Session].Timeline
}

func add[T any](e *firefoxExport, list *[]T, item T) error {
	if e.events++; e.maxEvents > 0 && e.events > e.maxEvents {
		return fmt.Errorf("%w: the selection has more than %d samples, markers and counter values", store.ErrTooLarge, e.maxEvents)
	}
	*list = append(*list, item)
	return nil
}

func (e *firefoxExport) addSample(t *store.Timeline, s store.TimedSample) error {
	if !e.keeps(s.Stack) {
		return nil
	}
	return add(e, &t.Samples, s)
}

// addValues adds the samples and profiles of the type that top would show.
func (e *firefoxExport) addValues(ctx context.Context, view *store.View, q store.Query) {
	tree, err := view.CallTree(ctx, q)
	if e.read.Note(err); tree == nil { // markers alone are worth exporting
		return
	}
	e.Kind, e.Type = tree.Kind, tree.Type
	q.Kind, q.Type = tree.Kind, tree.Type.String()
	if tree.Type.Mode == store.Snapshot {
		e.addAverage(ctx, view, q)
		return
	}
	if q.Summaries.Use != store.NoSummaries {
		track := e.newTrack()
		eachTermSample(ctx, &e.read, view, q, func(s store.TimedSample) error {
			s.Thread = track
			return e.addSample(e.timeline(s.Origin), s)
		})
		return
	}
	analysis.Each(&e.read, view.Samples(ctx, q), func(s store.TimedSample) error { return e.addSample(e.timeline(s.Origin), s) })
	analysis.Each(&e.read, view.Profiles(ctx, q), func(p store.StoredProfile) error { return e.addProfile(e.timeline(p.Origin), p.Profile) })
}

// addAverage adds snapshots as one profile, since the Profiler would add them up over time.
func (e *firefoxExport) addAverage(ctx context.Context, view *store.View, q store.Query) {
	p, err := view.Merge(ctx, q)
	if e.read.Note(err); p == nil {
		return
	}
	if len(e.Recordings) > 1 {
		e.Recordings = slices.Insert(e.Recordings, 0, &firefox.Recording{Name: "all sessions"})
	}
	e.read.Note(e.addProfile(&e.Recordings[0].Timeline, p))
}

func (e *firefoxExport) newTrack() *store.Thread {
	return &store.Thread{Name: cmp.Or(e.Type.Name, string(e.Kind)) + " profiles"}
}

// addProfile adds a profile's stacks as samples at its time, on a track named for the type.
func (e *firefoxExport) addProfile(t *store.Timeline, p *store.Profile) error {
	column := e.Column(p.Types)
	if column < 0 {
		return nil
	}
	sampling := &store.Sampling{Kind: e.Kind, Types: p.Types[column : column+1]}
	track := e.newTrack()
	for _, s := range p.Samples {
		if s.Values[column] == 0 {
			continue
		}
		timed := store.TimedSample{Sampling: sampling, Time: p.Time, Thread: track, Stack: s.Stack, Values: s.Values[column : column+1]}
		if err := e.addSample(t, timed); err != nil {
			return err
		}
	}
	return nil
}

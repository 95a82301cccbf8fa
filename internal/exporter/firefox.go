package exporter

import (
	"cmp"
	"context"
	"errors"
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
}

func prepareFirefox(ctx context.Context, r Request) (Writer, error) {
	e, st := &firefoxExport{sessions: map[store.SessionID]*firefox.Recording{}}, r.Store

	// The sessions are resolved first, so that "last" is the same one in each query.
	q := r.Query
	q.Sessions = nil
	analysis.Each(&e.read, st.Sessions(ctx, r.Query), func(s store.SessionInfo) error {
		q.Sessions, e.sessions[s.ID] = append(q.Sessions, s.ID), &firefox.Recording{Name: s.Name}
		e.Recordings = append(e.Recordings, e.sessions[s.ID])
		return nil
	})
	if e.read.Failure != nil || len(q.Sessions) == 0 {
		return nil, cmp.Or(e.read.Failure, store.ErrNoData)
	}
	e.addValues(ctx, st, q)

	q.Kind, q.Type = "", "" // they name values, and not markers or counters
	analysis.Each(&e.read, st.Markers(ctx, q), analysis.Always(func(m store.Marker) {
		if r.Redact {
			m = redact(m)
		}
		add(&e.timeline(m.Origin).Markers, m)
	}))
	analysis.Each(&e.read, st.Counters(ctx, q), analysis.Always(func(v store.CounterValue) { add(&e.timeline(v.Origin).Counters, v) }))
	analysis.Each(&e.read, st.Pauses(ctx, q), analysis.Always(func(p store.Pause) { add(&e.timeline(p.Origin).Pauses, p) }))
	analysis.Each(&e.read, st.Overheads(ctx, q), analysis.Always(func(o store.Overhead) { add(&e.timeline(o.Origin).Overheads, o) }))

	if e.read.Failure != nil || !slices.ContainsFunc(e.Recordings, func(r *firefox.Recording) bool { return r.Timeline.Len() > 0 }) {
		return nil, cmp.Or(e.read.Failure, errors.Join(store.ErrNoData, e.read.Partial))
	}
	return func(w io.Writer) error { return firefox.Write(w, &e.Export) }, e.read.Partial
}

func (e *firefoxExport) timeline(o store.Origin) *store.Timeline {
	return &e.sessions[o.Session].Timeline
}

func add[T any](list *[]T, item T) { *list = append(*list, item) }

// addValues adds the samples and profiles of the type that top would show.
func (e *firefoxExport) addValues(ctx context.Context, st *store.Store, q store.Query) {
	tree, err := st.CallTree(ctx, q)
	if e.read.Note(err); tree == nil { // markers alone are worth exporting
		return
	}
	e.Kind, e.Type = tree.Kind, tree.Type
	q.Kind, q.Type = tree.Kind, tree.Type.String()
	if tree.Type.Mode == store.Snapshot {
		e.addAverage(ctx, st, q)
		return
	}
	analysis.Each(&e.read, st.Samples(ctx, q), analysis.Always(func(s store.TimedSample) { add(&e.timeline(s.Origin).Samples, s) }))
	analysis.Each(&e.read, st.Profiles(ctx, q), analysis.Always(func(p store.StoredProfile) { e.addProfile(e.timeline(p.Origin), p.Profile) }))
}

// addAverage adds snapshots as one profile, since the Profiler would add them up over time.
func (e *firefoxExport) addAverage(ctx context.Context, st *store.Store, q store.Query) {
	p, err := st.Merge(ctx, q)
	if e.read.Note(err); p == nil {
		return
	}
	if len(e.Recordings) > 1 {
		e.Recordings = slices.Insert(e.Recordings, 0, &firefox.Recording{Name: "all sessions"})
	}
	e.addProfile(&e.Recordings[0].Timeline, p)
}

// addProfile adds a profile's stacks as samples at its time, on a track named for the type.
func (e *firefoxExport) addProfile(t *store.Timeline, p *store.Profile) {
	column := e.Column(p.Types)
	if column < 0 {
		return
	}
	sampling := &store.Sampling{Kind: p.Kind, Types: p.Types[column : column+1]}
	track := &store.Thread{Name: cmp.Or(e.Type.Name, string(e.Kind)) + " profiles"}
	for _, s := range p.Samples {
		if s.Values[column] != 0 {
			add(&t.Samples, store.TimedSample{Sampling: sampling, Time: p.Time, Thread: track, Stack: s.Stack, Values: s.Values[column : column+1]})
		}
	}
}

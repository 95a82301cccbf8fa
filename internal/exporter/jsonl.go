package exporter

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/store"
)

// A linesExport streams a selection as JSON lines.
type linesExport struct {
	Request
	// shown is the type that top would show, if the selection asks for it.
	shown store.ValueType
	// average stands for all the profiles if shown is a snapshot, since an import adds samples up.
	average *store.Profile

	lines *jsonl.Writer
	keeps func(*store.Stack) bool
	read  analysis.Outcome
}

func prepareLines(ctx context.Context, r Request) (Writer, error) {
	if err := r.warnOfEvictions(ctx); err != nil {
		return nil, err
	}
	sessions, err := analysis.Collect(r.View.Sessions(ctx, r.Query))
	if analysis.Failed(err) {
		return nil, err
	} else if len(sessions) == 0 {
		return nil, errors.Join(store.ErrNoData, err)
	}
	e := &linesExport{Request: r, keeps: r.Filter.StackTest()}
	if onlySnapshots := r.Query.Kind != "" && !haveType(sessions, r.Query.Kind, false); onlySnapshots || r.Query.Type != "" || r.UsesSummaries() {
		_, e.shown = r.ShownType(ctx)
	}
	switch {
	case e.shown.Mode == store.Snapshot:
		e.average, err = r.View.Merge(ctx, r.Query)
		if e.read.Note(err); e.read.Failure != nil {
			return nil, e.read.Failure
		}
		r.Warnf("jsonl has no snapshots, so %s is written once, as its average over the selection", e.shown.Name)
	case r.Query.Type == "" && haveType(sessions, r.Query.Kind, true):
		r.Warnf("jsonl has no snapshots, so heap in use and goroutines are left out; select such a type to get its average")
	}
	return func(w io.Writer) error { return e.write(ctx, w) }, nil
}

// haveType reports whether a session has, of one kind or of any, a type that is or is not a snapshot.
func haveType(sessions []store.SessionInfo, only store.Kind, snapshot bool) bool {
	for _, s := range sessions {
		for kind, types := range s.Types {
			if (only == "" || kind == only) && slices.ContainsFunc(types, func(t store.ValueType) bool { return t.Mode == store.Snapshot == snapshot }) {
				return true
			}
		}
	}
	return false
}

func (e *linesExport) write(ctx context.Context, w io.Writer) error {
	out := bufio.NewWriter(w)
	e.lines = jsonl.NewWriter(out)
	if p := e.average; p != nil {
		p.Types[p.DefaultIndex()].Mode = store.Rate
		e.read.Note(e.profile(store.StoredProfile{Profile: p}))
	} else if e.UsesSummaries() {
		eachTermSample(ctx, &e.read, e.View, e.Query, e.sample)
	} else {
		analysis.Each(&e.read, e.View.Profiles(ctx, e.Query), e.profile)
		analysis.Each(&e.read, e.View.Samples(ctx, e.Query), e.sample)
	}
	untyped := e.Query
	untyped.Type = "" // it names a value, and not a marker or a counter
	eachMarker(ctx, &e.read, e.View, untyped, func(m store.Marker) error {
		if e.Redact {
			m = redact(m)
		}
		return e.lines.Marker(m)
	})
	eachCounterValue(ctx, &e.read, e.View, untyped, e.lines.Counter)
	analysis.Each(&e.read, e.View.Pauses(ctx, untyped), e.lines.Pause)
	analysis.Each(&e.read, e.View.Overheads(ctx, untyped), e.lines.Overhead)
	return cmp.Or(e.read.Failure, out.Flush(), e.read.Partial)
}

func (e *linesExport) sample(s store.TimedSample) error {
	if !e.keeps(s.Stack) {
		return nil
	}
	return e.lines.Sample(s)
}

// profile writes a profile's rates as samples at its time.
func (e *linesExport) profile(p store.StoredProfile) (err error) {
	sampling := &store.Sampling{Kind: p.Kind, DefaultType: p.DefaultType}
	var columns []int
	for i, t := range p.Types {
		if t.Mode != store.Rate || e.average != nil && t.Name != e.shown.Name {
			continue
		}
		if sampling.Types, columns = append(sampling.Types, t), append(columns, i); t.Name == e.shown.Name && i != p.DefaultIndex() {
			sampling.DefaultType = t.Name
		}
	}
	for _, s := range p.Samples {
		timed, counts := store.TimedSample{Origin: p.Origin, Sampling: sampling, Time: p.Time, Stack: s.Stack, Labels: s.Labels}, false
		for _, i := range columns {
			timed.Values, counts = append(timed.Values, s.Values[i]), counts || s.Values[i] != 0
		}
		if counts && err == nil {
			err = e.sample(timed)
		}
	}
	return err
}

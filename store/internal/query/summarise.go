package query

import (
	"context"
	"math"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/pathsum"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// A Job asks for the summary of some of one session's records in one chunk.
type Job struct {
	// Part says which, and describes the session. The rest of it is filled in.
	Part      *summary.Part
	Builder   *summary.Builder
	Workspace *summary.Workspace // the one that the part is to belong to
	Before    *summary.Part      // the part that it follows on from, or nil
	Bytes     int64              // about what the records take
}

// Summarise does jobs of different sessions in one chunk. Parts that meet damage say so.
func Summarise(ctx context.Context, cat *catalog.Catalog, c *catalog.Chunk, jobs []Job) error {
	sel := newSelection(cat, model.Query{})
	sel.only, sel.damage = c, record.DamageLog{}
	s := summariser{selection: sel, jobs: map[model.SessionID]*Job{}}
	for i, job := range jobs {
		sel.sessions[job.Part.Session] = &selected{Session: &catalog.Session{Parts: catalog.Parts{{Session: c.Part(job.Part.Session), Chunk: c}}}}
		s.jobs[job.Part.Session] = &jobs[i]
	}
	if err := s.addProfiles(ctx); err != nil {
		return err
	}
	kinds := record.KindSet(record.KindSample, record.KindMarker, record.KindCounterValue, record.KindPause)
	if err := sel.events(ctx, eventFilter{kinds: kinds, anyTime: true}, s.addEvent); err != nil {
		return err
	}
	stacks := map[*summary.Workspace]*pathsum.Stacks{}
	for _, job := range jobs {
		if s.table != nil && stacks[job.Workspace] == nil {
			stacks[job.Workspace] = pathsum.NewStacks(s.table, job.Workspace.Names)
		}
		job.Builder.Finish(stacks[job.Workspace], job.Bytes)
		job.Part.Damaged = len(sel.damage.Files) > 0 || cat.Damage.Files[c.Path]
	}
	return nil
}

type summariser struct {
	*selection
	jobs  map[model.SessionID]*Job
	table *symbols.Table // the longest that has been read; they all begin alike
}

func (s *summariser) noteTable(t *symbols.Table) {
	if s.table == nil || t.Stacks.Len() > s.table.Stacks.Len() || t.Labels.Len() > s.table.Labels.Len() {
		s.table = t
	}
}

func (s *summariser) addProfiles(ctx context.Context) error {
	refs, err := s.profiles(ctx)
	refs = slices.DeleteFunc(refs, func(ref profileRef) bool { return !s.jobs[ref.Session].Part.Covers(ref.Index) })
	if err != nil || len(refs) == 0 {
		return err
	}
	s.noteRestarts(refs)
	type sequence struct {
		session model.SessionID
		kind    model.Kind
	}
	snapshots := map[sequence][]*profileRef{}
	for i, ref := range refs {
		if key := (sequence{ref.Session, ref.of.Kind}); ref.of.Has(model.Snapshot) {
			snapshots[key] = append(snapshots[key], &refs[i])
		}
	}
	timing := map[model.BlockIndex]summary.Profile{}
	for _, refs := range snapshots {
		// How long the last stays current is settled later.
		for i, current := range intervalsOf(refs, nil, 0, math.MaxInt64) {
			timing[refs[i].Index] = summary.Profile{Current: current, Open: refs[i].Time == refs[len(refs)-1].Time}
		}
	}
	needsValues := func(s *record.Series) bool { return s.Has(model.Snapshot) || s.Has(model.Rate) }
	return s.replayProfiles(ctx, refs, needsValues, func(r *replay.Reader, p *replay.Profile) {
		next := timing[p.Index]
		next.Series, next.Time, next.Duration, next.Period = r.Chunk.Series[p.Series], p.Time, p.Duration, p.Period
		next.Values, next.Growth = p.Values, p.Growth
		s.jobs[p.Session].Builder.AddProfile(&next)
		s.noteTable(r.Table)
	})
}

func (s *summariser) noteRestarts(refs []profileRef) {
	last := map[chain]int64{}
	for id, job := range s.jobs {
		if job.Before == nil {
			continue
		}
		for _, span := range job.Before.Spans {
			for _, sum := range span.Sums {
				last[chain{id, sum.Series.Lineage()}] = sum.Times.Max
			}
		}
	}
	for id, times := range findRestarts(refs, last) {
		s.jobs[id].Part.Restarts = times
	}
}

func (s *summariser) addEvent(r *eventReader, e *record.Event) bool {
	job := s.jobs[e.Session]
	switch {
	case !job.Part.Covers(e.Index):
	case e.Kind == record.KindPause:
		pause := summary.Pause{Reason: e.Reason, Start: e.Time}
		if e.HasOther {
			pause.End = e.Other
		}
		job.Part.Pauses = append(job.Part.Pauses, pause)
	case e.Carried:
	case e.Kind == record.KindSample:
		job.Builder.AddSample(r.Chunk.Series[e.Series], e.Time, e.Key, e.Values)
		s.noteTable(r.Table)
	case e.Kind == record.KindCounterValue:
		job.Builder.AddCounter(r.Counters[e.Counter], e.Time, e.Level.Value)
	default:
		if m, intact := r.marker(e); intact {
			job.Builder.AddMarker(m)
		}
	}
	return true
}

package archive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// An Extractor gives parts of a view as files of the archive's tables, without partitions or a
// journal. It is safe for concurrent use.
type Extractor struct {
	view *store.View
	jobs map[store.SessionID]*job

	mu sync.Mutex
	// earlier has, for sessions whose intervals end without saying when they began, the starts that were
	// open at some index.
	earlier map[store.SessionID]*cursor
}

// NewExtractor takes all the sessions of the view, those that have only summaries included.
func NewExtractor(view *store.View, storeID string, sessions []store.SessionInfo) *Extractor {
	x := &Extractor{view: view, jobs: map[store.SessionID]*job{}, earlier: map[store.SessionID]*cursor{}}
	for i := range sessions {
		s := &sessions[i]
		x.jobs[s.ID] = &job{cursor: &cursor{identity: identity{ID: s.ID}, Revision: 1}, info: s, source: newSource(storeID, s)}
	}
	return x
}

// Extract returns the rows of a table that q selects, as one Parquet file. Sessions and crashes are
// all there whatever q says. With an error that matches [store.ErrPartial], it returns what is intact.
func (x *Extractor) Extract(ctx context.Context, name Table, q store.Query) ([]byte, error) {
	b := newBatch(&journal{})
	b.unpartitioned = true
	var read analysis.Outcome
	x.addRows(ctx, b, name, q, &read)
	for _, t := range b.tables() {
		if t.called() == name {
			t.closeFiles()
			t.ensureFile(partition{})
		}
	}
	if err := cmp.Or(read.Failure, b.err); err != nil {
		return nil, fmt.Errorf("read the %s: %w", name, err)
	}
	return b.files[0].data, read.Partial
}

func (x *Extractor) addRows(ctx context.Context, b *batch, name Table, q store.Query, read *analysis.Outcome) {
	tolerate := func(err error) error {
		read.Note(err)
		return read.Failure
	}
	switch name {
	case Sessions:
		for _, j := range x.copies() {
			b.addSession(j)
		}
	case Crashes:
		jobs := x.copies()
		read.Note(findCrashes(ctx, x.view.Endings, jobs, tolerate))
		for _, j := range jobs {
			b.addCrash(j)
		}
	case Summaries:
		s := summariser{batch: b, view: x.view, jobs: map[store.SessionID]*job{}, tolerate: tolerate}
		for _, id := range q.Sessions {
			s.jobs[id] = x.jobs[id]
		}
		q.Sessions = nil
		read.Note(s.add(ctx, q))
	case Samples:
		analysis.Each(read, x.view.Profiles(ctx, q), func(p store.StoredProfile) error { b.addProfile(x.jobs[p.Session], &p); return b.err })
		analysis.Each(read, x.view.Samples(ctx, q), func(s store.TimedSample) error { b.addSample(x.jobs[s.Session], &s); return b.err })
	case Counters:
		analysis.Each(read, x.view.Counters(ctx, q), func(v store.CounterValue) error { b.addCounter(x.jobs[v.Session], &v); return b.err })
	case Markers:
		x.addMarkers(ctx, b, q, read)
	}
}

// copyOf returns a job that the caller may change.
func (x *Extractor) copyOf(id store.SessionID) *job {
	j := *x.jobs[id]
	j.cursor = new(*j.cursor)
	return &j
}

func (x *Extractor) copies() (jobs []*job) {
	for _, id := range slices.Sorted(maps.Keys(x.jobs)) {
		jobs = append(jobs, x.copyOf(id))
	}
	return jobs
}

func (x *Extractor) addMarkers(ctx context.Context, b *batch, q store.Query, read *analysis.Outcome) {
	jobs, caughtUp := map[store.SessionID]*job{}, map[store.SessionID]bool{}
	analysis.Each(read, x.view.Markers(ctx, q), func(m store.Marker) (err error) {
		if jobs[m.Session] == nil {
			jobs[m.Session] = x.copyOf(m.Session)
		}
		j := jobs[m.Session]
		if m.Phase == markers.End && m.Start.IsZero() && !caughtUp[j.ID] { // its start may lie before what q selects
			var open []openStart
			open, err = x.openAt(ctx, j.ID, q.After)
			j.Open, caughtUp[j.ID] = append(open, j.Open...), true
		}
		b.addMarker(j, &m)
		return cmp.Or(err, b.err)
	})
}

// openAt returns the starts of a session's intervals that had not ended by an index. Asked in
// order, it reads each marker once.
func (x *Extractor) openAt(ctx context.Context, id store.SessionID, at store.BlockIndex) ([]openStart, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	c := x.earlier[id]
	if c == nil || c.Through[markerRecords] > at {
		c = &cursor{}
		x.earlier[id] = c
	}
	for m, err := range x.view.Markers(ctx, store.Query{Sessions: []store.SessionID{id}, After: c.Through[markerRecords]}) {
		if analysis.Failed(err) {
			return nil, err
		} else if err != nil || m.Index > at {
			break
		}
		c.duration(&m)
	}
	c.Through[markerRecords] = at
	return slices.Clone(c.Open), nil
}

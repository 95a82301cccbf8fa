package duckdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/archive"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

const (
	// A chunk that is being written gains a segment with each query. Past so many, it is copied afresh.
	maxSegments = 16
	maxCopiers  = 4
)

// A copier fills the folder of a run.
type copier struct {
	*Run
	*contents
	view     *store.View
	filter   filter
	selected map[store.SessionID]bool

	dir  string // of the store, in the cache
	kept map[segmentKey][]segment
	jobs []copyJob
}

type segmentKey struct {
	table   archive.Table
	variant string
	after   store.BlockIndex
}

type copyJob struct {
	segment
	query store.Query
}

func newCopier(ctx context.Context, view *store.View, run *Run) (_ *copier, err error) {
	c := &copier{Run: run, view: view, selected: map[store.SessionID]bool{}, kept: map[segmentKey][]segment{}}
	if c.contents, err = contentsOf(ctx, view, run.Cache.Release); err != nil {
		return nil, err
	}
	if err := c.selectSessions(ctx); err != nil {
		return nil, err
	}
	if run.work.cached {
		c.dir = run.Cache.folderOf(view.Dir())
		_, _ = os.Mkdir(c.dir, 0o700), os.WriteFile(filepath.Join(c.dir, originFile), []byte(view.Dir()), 0o600)
		for _, s := range c.sweep(c.dir) {
			key := segmentKey{s.table, s.variant, s.after}
			c.kept[key] = append(c.kept[key], s)
		}
	}
	return c, nil
}

// selectSessions also drops the matchers that the sessions' own labels have settled.
func (c *copier) selectSessions(ctx context.Context) error {
	q, sessions, err := c.Query, c.sessions, c.damage
	if !reflect.DeepEqual(q, store.Query{}) {
		q.Summaries.Use = store.WhereEvicted
		sessions, err = analysis.Collect(c.view.Sessions(ctx, q))
	}
	if err := analysis.Tolerate(err, c.Warn); err != nil {
		return err
	}
	q.Sessions = nil
	for _, s := range sessions {
		q.Sessions, c.selected[s.ID] = append(q.Sessions, s.ID), true
	}
	q.Labels = slices.DeleteFunc(slices.Clone(q.Labels), func(m store.Matcher) bool {
		return !slices.ContainsFunc(sessions, func(s store.SessionInfo) bool { return slices.Contains(s.SampleLabels, m.Key()) })
	})
	c.filter = filter{q, len(sessions) == len(c.sessions)}
	return nil
}

// variantOf returns what of the selection only the store can apply to a table, or is worth not copying.
func (c *copier) variantOf(t archive.Table) (store.Query, string) {
	var q store.Query
	switch t {
	case archive.Samples:
		q = store.Query{Labels: c.filter.Labels, Thread: c.filter.Thread, Kind: c.filter.Kind}
	case archive.Markers, archive.Counters:
		q = store.Query{Labels: c.filter.Labels, Thread: c.filter.Thread}
	case archive.Summaries:
		q = store.Query{Labels: c.filter.Labels, Thread: c.filter.Thread}
		for _, s := range c.sessions {
			if c.selected[s.ID] && (s.EvictedRecords > 0 || s.Gone != nil) {
				q.Sessions = append(q.Sessions, s.ID)
			}
		}
	}
	return q, digest(fmt.Sprint(q.Labels), q.Thread, q.Kind, q.Sessions)
}

func (c *copier) copyTables(ctx context.Context) error {
	for _, t := range c.Tables {
		if err := os.Mkdir(c.work.path(string(t)), 0o700); err != nil {
			return err
		}
		c.plan(t)
	}
	if len(c.jobs) == 0 {
		return nil
	}
	x := archive.NewExtractor(c.view, c.storeID, c.sessions)
	var mu sync.Mutex
	var failure error
	next, done := 0, 0
	var copiers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxCopiers) {
		copiers.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for next < len(c.jobs) && failure == nil {
				job := c.jobs[next]
				next++
				mu.Unlock()
				err := c.copy(ctx, x, job)
				mu.Lock()
				done++
				failure = cmp.Or(failure, analysis.Tolerate(err, c.Warn))
				c.Progress(done, len(c.jobs))
			}
		})
	}
	copiers.Wait()
	return failure
}

// plan links the files of a table that the cache has, and notes the jobs for the rest.
func (c *copier) plan(t archive.Table) {
	q, variant := c.variantOf(t)
	s, found := segment{table: t, variant: variant}, false
	for _, start := range slices.Sorted(maps.Keys(c.chunks)) {
		in := c.chunks[start]
		if slices.ContainsFunc(in.parts, func(p store.Part) bool { return c.selected[p.Session] && holds(&p, t, c.filter.Since, c.filter.Until) }) {
			s.after, s.through, s.sessions, found = start, in.last, len(in.parts), true
			c.planChunk(s, q)
		}
	}
	if found {
		return
	}
	if t == archive.Samples || t == archive.Markers || t == archive.Counters {
		q = store.Query{After: 1<<64 - 1} // a view needs a file for its columns
	}
	if s.stamp = c.stampOf(s); !c.link(s) {
		c.jobs = append(c.jobs, copyJob{s, q})
	}
}

// planChunk covers the records of want with the longest segments that there are, and copies the rest.
func (c *copier) planChunk(want segment, q store.Query) {
	var chain []segment
	for at := want.after; at < want.through && len(c.kept[segmentKey{want.table, want.variant, at}]) > 0; at = chain[len(chain)-1].through {
		chain = append(chain, slices.MaxFunc(c.kept[segmentKey{want.table, want.variant, at}], func(a, b segment) int { return cmp.Compare(a.through, b.through) }))
	}
	if len(chain) > maxSegments {
		for _, s := range chain {
			_ = os.Remove(filepath.Join(c.dir, s.name()))
		}
		chain = nil
	}
	for _, s := range chain {
		if !c.link(s) {
			break
		}
		want.after = s.through
	}
	if want.after < want.through {
		want.stamp, q.After, q.InChunkOf = c.stampOf(want), want.after, want.through
		c.jobs = append(c.jobs, copyJob{want, q})
	}
}

// link reports whether the cache still has s, which another run may have removed.
func (c *copier) link(s segment) bool {
	path, now := c.work.path(string(s.table), s.name()), time.Now()
	if c.dir == "" || os.Link(filepath.Join(c.dir, s.name()), path) != nil {
		return false
	}
	_ = os.Chtimes(path, now, now)
	return true
}

// copy keeps no file of a damaged chunk, so that each query warns.
func (c *copier) copy(ctx context.Context, x *archive.Extractor, job copyJob) error {
	data, damage := x.Extract(ctx, job.table, job.query)
	if data == nil {
		return damage
	}
	path := c.work.path(string(job.table), job.name())
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, sys.Sync(f), f.Close()); err == nil && damage == nil && c.dir != "" {
		_ = os.Link(path, filepath.Join(c.dir, job.name()))
	}
	return cmp.Or(err, damage)
}

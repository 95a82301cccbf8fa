package duckdb

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/archive"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store"
)

// A segment is a file in the cache. Its name says all that is known of it.
type segment struct {
	table   archive.Table
	variant string // stands for the part of a selection that was applied to its rows
	// It has the records in (after, through] of one chunk. Both are 0 for a table that is copied whole.
	after, through store.BlockIndex
	// It is good while the first so many sessions of its chunk, or else the store, have this stamp.
	sessions int
	stamp    string
}

const segmentFormat = "%s %s %d %d %d %s"

func (s segment) name() string {
	name := fmt.Sprintf(segmentFormat, s.table, s.variant, uint64(s.after), uint64(s.through), s.sessions, s.stamp)
	return strings.ReplaceAll(name, " ", "-") + fileSuffix
}

func parseSegment(name string) (s segment, ok bool) {
	_, err := fmt.Sscanf(strings.ReplaceAll(strings.TrimSuffix(name, fileSuffix), "-", " "), segmentFormat, &s.table, &s.variant, &s.after, &s.through, &s.sessions, &s.stamp)
	return s, err == nil && s.sessions >= 0
}

// A chunk is named by the index before its first block.
type chunk struct {
	parts []store.Part // by session
	last  store.BlockIndex
}

func chunkOf(i store.BlockIndex) store.BlockIndex { return i - store.BlockIndex(i.Offset()) }

// contents is what a view has, as far as it decides which copies are good.
type contents struct {
	storeID  string
	sessions []store.SessionInfo // those that have only summaries too
	damage   error               // that listing them met
	created  map[store.SessionID]uint64
	chunks   map[store.BlockIndex]*chunk

	origin                        string // of all stamps
	sessionsStamp, summariesStamp string
}

func contentsOf(ctx context.Context, view *store.View, release string) (*contents, error) {
	stats, err := view.Stats(ctx)
	if analysis.Failed(err) {
		return nil, err
	}
	c := &contents{storeID: stats.ID, origin: digest(release, stats.ID), created: map[store.SessionID]uint64{}, chunks: map[store.BlockIndex]*chunk{}}
	if c.sessions, c.damage = analysis.Collect(view.Sessions(ctx, store.Query{Summaries: store.Summaries{Use: store.WhereEvicted}})); analysis.Failed(c.damage) {
		return nil, c.damage
	}
	var states, evictions wire.Encoder
	for i := range c.sessions {
		s := &c.sessions[i]
		c.created[s.ID] = uint64(s.Created.UnixNano())
		states.Uvarints(uint64(s.ID), c.created[s.ID], uint64(s.Status), uint64(s.Start.UnixNano()), uint64(s.Last), s.EvictedRecords, uint64(s.Merged))
		if s.EvictedRecords > 0 || s.Gone != nil {
			evictions.Uvarints(uint64(s.ID), c.created[s.ID], s.EvictedRecords, uint64(s.Merged))
		}
	}
	c.sessionsStamp = digest(c.origin, sha256.Sum256(states), stats.Chunks)
	c.summariesStamp = digest(c.origin, sha256.Sum256(evictions), stats.Evicted.Chunks, stats.SummaryBytes)
	for _, p := range view.Parts() {
		if c.chunks[chunkOf(p.Last)] == nil {
			c.chunks[chunkOf(p.Last)] = &chunk{}
		}
		in := c.chunks[chunkOf(p.Last)]
		in.parts, in.last = append(in.parts, p), max(in.last, p.Last)
	}
	return c, nil
}

// stampOf returns the stamp that s would have if it were made now, or "" if it could not be.
func (c *contents) stampOf(s segment) string {
	switch in := c.chunks[chunkOf(s.through)]; {
	case s.table == archive.Summaries:
		return c.summariesStamp
	case s.through == 0:
		return c.sessionsStamp
	case in == nil || s.through > in.last || s.sessions > len(in.parts):
		return ""
	default:
		var sessions wire.Encoder
		for _, p := range in.parts[:s.sessions] {
			sessions.Uvarints(uint64(p.Session), c.created[p.Session])
		}
		return digest(c.origin, sha256.Sum256(sessions))
	}
}

// sweep removes the files of a store's folder that are no longer good, and returns the rest.
func (c *contents) sweep(dir string) (good []segment) {
	entries, _ := os.ReadDir(dir) // there may be none yet
	for _, entry := range entries {
		if s, ok := parseSegment(entry.Name()); ok && s.stamp == c.stampOf(s) {
			good = append(good, s)
		} else if entry.Name() != originFile {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return good
}

// Forget removes the copies of what a store no longer has.
func (c Cache) Forget(ctx context.Context, st *store.Store) error {
	dir := c.folderOf(st.Dir())
	if _, err := os.Stat(dir); c.Dir == "" || err != nil {
		return nil // there is no copy
	}
	view, err := st.View(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	now, err := contentsOf(ctx, view, c.Release)
	if err == nil {
		now.sweep(dir)
	}
	return err
}

// holds reports whether a part has rows of a table in a window.
func holds(p *store.Part, t archive.Table, since, until time.Time) bool {
	records := map[archive.Table]uint64{archive.Samples: p.Profiles + p.Samples, archive.Markers: p.Markers, archive.Counters: p.Counters}[t]
	return records > 0 && !p.End.Before(since) && (until.IsZero() || p.Start.Before(until))
}

package archive

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// A job is a session that has something to ship.
type job struct {
	*cursor
	info   *store.SessionInfo
	source source
	before store.BlockIndex     // all up to here was shipped when the pass began
	crash  *store.SessionEnding // set if its row is due
}

// plan returns the jobs by name, since a name's sessions share chunks and files.
func (p *pass) plan(ctx context.Context) (groups [][]*job, err error) {
	held, stats, err := p.list(ctx)
	if err != nil {
		return nil, err
	}
	p.journal.progress.Newest = max(p.journal.progress.Newest, stats.LastSkipped) // those IDs were no sessions
	cursors, unfinished := p.journal.progress.cursors(held)
	// If nothing was evicted, the missing sessions never began, or are in another copy of the store.
	if lost := unfinished + p.journal.progress.advance(held); lost > 0 && stats.Evicted.Chunks > 0 {
		p.lostSessions, p.changed = lost, true
	} else if stats.Evicted.Chunks == 0 {
		p.journal.progress.Owed = nil
	}
	byName, forgotten := map[string][]*job{}, 0
	for i, c := range cursors {
		j := &job{cursor: c, info: &held[i]}
		if c == nil {
			forgotten++
		} else if j.info.Last > slices.Min(c.Through[:]) || j.written() > c.Counted || j.needsRow() {
			j.Done, j.source, j.before = false, newSource(p.journal.store, j.info), slices.Min(c.Through[:])
			byName[j.info.Name] = append(byName[j.info.Name], j)
		}
	}
	if forgotten > 0 {
		p.Log("warning: skipped %s from so long ago that the archive no longer knows whether it has them; name another destination for this copy of the store", term.Count(forgotten, "session"))
	}
	groups = slices.Collect(maps.Values(byName))
	// The oldest go first, as they do in the ring.
	slices.SortFunc(groups, func(a, b []*job) int { return cmp.Compare(a[0].ID, b[0].ID) })
	return groups, nil
}

// list returns the store's sessions. One that is just starting has an ID and nothing to show for
// it, like one that was evicted, so a gap in the IDs gets a second look.
func (p *pass) list(ctx context.Context) (held []store.SessionInfo, stats store.Stats, err error) {
	held, err = analysis.Collect(p.st.Sessions(ctx, store.Query{}))
	if len(p.journal.progress.gaps(held)) > 0 && p.sleep(ctx, backoff(1)) {
		newest := held[len(held)-1].ID
		held, err = analysis.Collect(p.st.Sessions(ctx, store.Query{}))
		held = slices.DeleteFunc(held, func(s store.SessionInfo) bool { return s.ID > newest })
	}
	if err := p.skipDamage(err); err != nil {
		return nil, stats, err
	}
	stats, err = statsOf(ctx, p.st)
	return held, stats, err
}

// held returns how many records of each kind the store holds.
func (j *job) held() [recordKinds]uint64 {
	s := j.info
	return [...]uint64{profileRecords: s.Profiles, sampleRecords: s.Samples, markerRecords: s.Markers, counterRecords: s.Counters, rawRecords: s.RawBlocks}
}

// written returns how many records the session has ever had.
func (j *job) written() uint64 {
	all := j.info.EvictedRecords
	for _, n := range j.held() {
		all += n
	}
	return all
}

// needsRow reports whether the session's latest row is out of date.
func (j *job) needsRow() bool {
	s := j.info
	// A backup closes the sessions that go on in the original. Only a crash takes records back.
	if s.Last < slices.Max(j.Through[:]) && s.Status != store.Crashed && j.Revision > 0 {
		return false
	}
	return s.Status != j.Status || s.Status != store.Live && s.End.After(j.End)
}

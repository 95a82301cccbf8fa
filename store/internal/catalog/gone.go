package catalog

import (
	"fmt"
	"time"

	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// Departure says when and why a session's last records went. It is nil if some are left, or if
// there never was such a session.
func (cat *Catalog) Departure(set *summary.Set, id model.SessionID) *model.Departure {
	parts, group := set.Sessions[id], set.GroupOf(id)
	switch {
	case id == 0 || uint64(id) > cat.State.LastSession || cat.Parts(id) != nil:
		return nil
	case cat.State.Pruned.Has(uint64(id)):
		return &model.Departure{Cause: "pruned"}
	case group != nil:
		gone := set.Departure(group.Through.Chunk())
		gone.Summary = group.Session
		return &gone
	case len(parts) == 0:
		return &model.Departure{Cause: "evicted or pruned"}
	}
	gone := set.Departure(parts[len(parts)-1].Through.Chunk())
	gone.Summary = id
	return &gone
}

// whyGone says what became of a session that the catalog lacks.
func (cat *Catalog) whyGone(id model.SessionID) string {
	set, err := cat.source.Summaries.Load()
	if err != nil {
		return "it was evicted or pruned"
	}
	defer set.Close()
	gone := cat.Departure(set, id)
	text := "it was " + gone.Cause
	if !gone.By.IsZero() {
		text += ", by " + gone.By.Format(time.RFC3339)
	}
	switch group := set.GroupOf(id); {
	case cat.State.Pruned.Has(uint64(id)):
		return text
	case group != nil:
		return fmt.Sprintf("%s, and its summary is one with those of %d others, under session %v", text, group.Members.Len()-1, group.Session)
	case gone.Summary != 0:
		return text + ", and only its summary is left"
	}
	return text + ", and no summary of it is left"
}

// OldestWrite returns when the chunk that has waited longest was written. Whatever a writer that
// makes no summaries has evicted was written before that.
func (cat *Catalog) OldestWrite() int64 {
	oldest := cat.Taken
	for _, c := range cat.Chunks {
		oldest = min(oldest, c.Written.UnixNano())
	}
	return oldest
}

// Untraced returns the sessions that have gone and left no trace.
func (cat *Catalog) Untraced(set *summary.Set) summary.Untraced {
	if cat.State.EvictedChunks == 0 {
		return summary.Untraced{}
	}
	var known idset.Set
	known.Union(cat.State.Pruned)
	known.Union(set.Forgotten)
	for _, parts := range cat.Sessions {
		known.Add(uint64(parts.ID()))
	}
	for _, f := range set.Files {
		known.Union(f.Sessions)
	}
	// Higher IDs may be of sessions that are starting, and skipped ones were never handed out.
	highest := known.Max()
	if len(cat.Sessions)+len(set.Files) == 0 {
		highest = cat.State.LastSession
	}
	if cat.State.LastSkipped > 0 {
		known.AddRange(1, cat.State.LastSkipped)
	}
	// An ID may have been handed out to a process that died before it wrote. It is a loss only if
	// the session was seen, or may have been in a chunk that came and went unseen.
	untraced, unseen, oldest := summary.Untraced{Before: set.Untraced.Before}, cat.hasEvictedUnseen(set), cat.OldestWrite()
	for id := range known.Missing(highest).All() {
		switch {
		case set.Untraced.Sessions.Has(id):
			untraced.Sessions.Add(id)
		case set.Seen.Sessions.Has(id) || unseen && id > set.Seen.Sessions.Max():
			untraced.Sessions.Add(id)
			untraced.Before = max(untraced.Before, oldest)
		}
	}
	return untraced
}

// hasEvictedUnseen reports whether records may have been written and evicted since the summaries
// last changed.
func (cat *Catalog) hasEvictedUnseen(set *summary.Set) bool {
	evicted := set.Seen.EvictedChunks
	for _, c := range cat.Chunks {
		if set.Present.Has(uint64(c.Number)) {
			evicted--
		}
	}
	return cat.Listing.Evicted.Chunks != evicted+set.Present.Len() || cat.State.Retired.Has(set.Present.Max())
}

// Seen returns the chunks that have blocks, and what else a manifest notes with them.
func (cat *Catalog) Seen() (present idset.Set, seen summary.Seen) {
	for _, c := range cat.Chunks {
		if c.Published.Blocks > 0 {
			present.Add(uint64(c.Number))
		}
	}
	for _, parts := range cat.Sessions {
		seen.Sessions.Add(uint64(parts.ID()))
	}
	seen.EvictedChunks = cat.Listing.Evicted.Chunks
	return present, seen
}

package analysis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/store"
)

// Info describes a store, and the selected sessions in it.
type Info struct {
	Store         string `json:"store"`
	ID            string `json:"id"`
	FormatVersion int    `json:"format_version"`
	Bytes         int64  `json:"bytes"`
	Limits
	PinnedBytes int64            `json:"pinned_bytes,omitempty"`
	Chunks      int              `json:"chunks"`
	StartIndex  store.BlockIndex `json:"start_index"`
	EndIndex    store.BlockIndex `json:"end_index"`
	Pushed      uint64           `json:"pushed_blocks"`
	Evicted
	Dropped   uint64 `json:"dropped_writes"`
	LostBytes uint64 `json:"lost_bytes"`
	Contents

	Summaries    bool    `json:"summaries"` // they are being made
	SummaryBytes int64   `json:"summary_bytes"`
	Reach        []Reach `json:"reach"`

	// These take a pass over the chunks, so they are read only for sessions asked for by ID.
	Pauses   []Pause       `json:"pauses,omitzero"`
	Overhead OverheadStats `json:"overhead,omitzero"`
}

// Reach is store.Reach as JSON shows it.
type Reach struct {
	Name          string        `json:"name"`
	Detail        time.Time     `json:"detail_since,omitzero"`
	Summaries     time.Time     `json:"summaries_since,omitzero"`
	DetailBytes   int64         `json:"detail_bytes"`
	SummaryBytes  int64         `json:"summary_bytes"`
	DetailLasts   time.Duration `json:"detail_lasts_ns,omitempty"`
	SummariesLast time.Duration `json:"summaries_last_ns,omitempty"`
}

// Limits is store.Limits as JSON shows it.
type Limits struct {
	MaxBytes int64   `json:"max_bytes"`
	MaxAge   float64 `json:"max_age_seconds"` // 0 for none
}

// NewLimits returns the JSON form of l.
func NewLimits(l store.Limits) Limits { return Limits{l.MaxBytes, l.MaxAge.Seconds()} }

// Evicted is store.Evicted as JSON shows it.
type Evicted struct {
	Chunks uint64 `json:"evicted_chunks"`
	Blocks uint64 `json:"evicted_blocks"`
	Bytes  uint64 `json:"evicted_bytes"`
}

// NewInfo reads an Info.
func NewInfo(ctx context.Context, src Source) (*Info, error) {
	var read Outcome
	s, err := src.View.Stats(ctx)
	read.Note(err)
	sessions, err := Collect(src.View.Sessions(ctx, src.ForTotals().Query))
	read.Note(err)
	info := &Info{
		Store: src.View.Dir(), ID: s.ID, FormatVersion: s.FormatVersion, Bytes: s.Bytes, Limits: NewLimits(s.Limits),
		Chunks: s.Chunks, StartIndex: s.Start, EndIndex: s.End, Pushed: s.Pushed, Evicted: Evicted(s.Evicted),
		PinnedBytes: s.PinnedBytes, Dropped: s.Dropped, LostBytes: s.LostBytes, Contents: NewContents(sessions),
		Summaries: !s.SummariesOff, SummaryBytes: s.SummaryBytes, Reach: []Reach{},
	}
	reach, err := src.View.Reach(ctx)
	read.Note(err)
	for _, r := range reach {
		if _, selected := slices.BinarySearch(info.Names, r.Name); selected {
			info.Reach = append(info.Reach, Reach(r))
		}
	}
	if len(src.Query.Sessions) > 0 {
		info.Pauses = []Pause{}
		Each(&read, src.View.Pauses(ctx, src.Query), Always(func(p store.Pause) { info.Pauses = append(info.Pauses, NewPause(p)) }))
		Each(&read, src.View.Overheads(ctx, src.Query), Always(func(o store.Overhead) { info.Overhead.Add(&o) }))
	}
	return info, read.Err()
}

// Sessions lists the selected sessions, oldest first.
func Sessions(ctx context.Context, src Source) ([]Session, error) {
	var read Outcome
	sessions := []Session{}
	Each(&read, src.View.Sessions(ctx, src.Query), Always(func(s store.SessionInfo) { sessions = append(sessions, NewSession(s)) }))
	ended := store.Query{}
	for _, s := range sessions {
		if s.Status == store.Crashed || s.Exit != nil {
			ended.Sessions = append(ended.Sessions, s.ID)
		}
	}
	if len(ended.Sessions) > 0 {
		Each(&read, src.View.Endings(ctx, ended), Always(func(e store.SessionEnding) {
			if i, found := slices.BinarySearchFunc(sessions, e.Session, func(s Session, id store.SessionID) int { return cmp.Compare(s.ID, id) }); found {
				sessions[i].Ending = &e.Ending
			}
		}))
	}
	return sessions, read.Err()
}

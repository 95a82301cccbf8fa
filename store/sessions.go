package store

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
)

// SessionInfo describes a session by what the store still holds of it.
type SessionInfo struct {
	ID     SessionID
	Name   string
	Labels map[string]string
	Status Status

	// End, unless the session is closed, is the last moment at which it was seen.
	Start, End time.Time
	// Created is when the session was started in the store, which for an import is not when
	// its records were made. It never changes.
	Created time.Time

	Imported  bool
	Pinned    bool
	Truncated bool // its first records have been evicted

	// The number of records of each sort. Samples are the timestamped ones, and not
	// those inside profiles.
	Profiles, Samples, Markers, Counters, RawBlocks uint64
	// EvictedRecords is how many more of those sorts there were before Last.
	EvictedRecords uint64
	// Last is the index of its latest block. Every record up to there can be read.
	Last BlockIndex

	// Types lists the value types of each kind, and SampleLabels the keys on samples.
	Types        map[Kind][]ValueType
	SampleLabels []string
	MarkerTypes  []string
}

// Sessions yields the sessions that q selects, oldest first.
func (st *Store) Sessions(ctx context.Context, q Query) iter.Seq2[SessionInfo, error] {
	return stream(func(yield func(SessionInfo) bool) error {
		sel, err := st.selectSessions(ctx, q)
		if err != nil {
			return err
		}
		unmatched, err := sel.withoutMatchingRecords(ctx)
		if err != nil {
			return err
		}
		for _, id := range slices.Sorted(maps.Keys(sel.sessions)) {
			if !unmatched[id] && !yield(sel.sessions[id].info()) {
				break
			}
		}
		return sel.damage.err()
	})
}

func (s *sessionEntry) info() SessionInfo {
	info := s.SessionInfo
	info.Types = map[Kind][]ValueType{}
	for _, series := range s.parts.series() {
		for _, t := range series.types {
			if !slices.Contains(info.Types[series.kind], t) {
				info.Types[series.kind] = append(info.Types[series.kind], t)
			}
		}
		info.SampleLabels = append(info.SampleLabels, series.labelKeys...)
	}
	for _, p := range s.parts {
		for _, tag := range p.MarkerTags {
			if name, ok := p.chunk.summary.MarkerTypes[tag]; ok {
				info.MarkerTypes = append(info.MarkerTypes, name)
			}
		}
	}
	slices.Sort(info.SampleLabels)
	slices.Sort(info.MarkerTypes)
	info.SampleLabels, info.MarkerTypes = slices.Compact(info.SampleLabels), slices.Compact(info.MarkerTypes)
	return info
}

// withoutMatchingRecords returns the sessions that only their records' labels or threads
// could select, and do not.
func (sel *selection) withoutMatchingRecords(ctx context.Context) (map[SessionID]bool, error) {
	unmatched := map[SessionID]bool{}
	for id, s := range sel.sessions {
		if len(s.perSample) > 0 || sel.query.Thread != "" {
			unmatched[id] = true
		}
	}
	if len(unmatched) == 0 {
		return nil, nil
	}
	refs, err := sel.profiles(ctx)
	if err != nil {
		return nil, err
	}
	for _, run := range byChunk(refs) {
		if run = slices.DeleteFunc(run, func(ref profileRef) bool { return !unmatched[ref.session] }); len(run) == 0 {
			continue
		}
		err := sel.replayProfiles(ctx, run, func(*series) bool { return true }, func(r *replay, p *decodedProfile) {
			for _, key := range p.values.Keys {
				if r.accepts(sel.sessions[p.session], key.Labels) {
					delete(unmatched, p.session)
					return
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	unsettled := func(_ *chunkEntry, p *index.Session) bool { return unmatched[SessionID(p.ID)] }
	err = sel.events(ctx, eventFilter{kinds: kindSet(kindSample, kindMarker), part: unsettled}, func(_ *eventReader, e *event) bool {
		delete(unmatched, e.session)
		return len(unmatched) > 0
	})
	return unmatched, err
}

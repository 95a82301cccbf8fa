package query

import (
	"context"
	"maps"
	"slices"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// sessionInfo describes a session in full.
func sessionInfo(cat *catalog.Catalog, s *selected) model.SessionInfo {
	info := s.SessionInfo
	info.Dropped = cat.State.DroppedBy(uint64(s.ID))
	info.Types = map[model.Kind][]model.ValueType{}
	for _, series := range s.series() {
		info.HasCPUTime = info.HasCPUTime || series.CPUTime != nil
		for _, t := range series.Types {
			if !slices.Contains(info.Types[series.Kind], t) {
				info.Types[series.Kind] = append(info.Types[series.Kind], t)
			}
		}
	}
	info.SampleLabels = s.labelKeys()
	for _, p := range s.summary {
		info.MarkerTypes = append(info.MarkerTypes, p.MarkerTypes...)
		for id := range p.Members.All() {
			info.Members = append(info.Members, model.SessionID(id))
		}
	}
	for _, p := range s.Parts {
		for _, tag := range p.MarkerTags {
			if name, ok := p.Chunk.Contents.MarkerTypes[tag]; ok {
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
func (sel *selection) withoutMatchingRecords(ctx context.Context) (map[model.SessionID]bool, error) {
	unmatched := map[model.SessionID]bool{}
	for id, s := range sel.sessions {
		if len(s.perSample) > 0 && !sel.summaryMatches(s) || sel.query.Thread != "" {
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
		if run = slices.DeleteFunc(run, func(ref profileRef) bool { return !unmatched[ref.Session] }); len(run) == 0 {
			continue
		}
		err := sel.replayProfiles(ctx, run, func(*record.Series) bool { return true }, func(r *replay.Reader, p *replay.Profile) {
			for _, key := range p.Values.Keys {
				if sel.sessions[p.Session].accepts(r, key.Labels) {
					delete(unmatched, p.Session)
					return
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	unsettled := func(_ *catalog.Chunk, p *index.Session) bool { return unmatched[model.SessionID(p.ID)] }
	err = sel.events(ctx, eventFilter{kinds: record.KindSet(record.KindSample, record.KindMarker), part: unsettled}, func(_ *eventReader, e *record.Event) bool {
		delete(unmatched, e.Session)
		return len(unmatched) > 0
	})
	return unmatched, err
}

// Sessions answers [store.Store.Sessions].
func Sessions(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.SessionInfo) bool) error {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	unmatched, err := sel.withoutMatchingRecords(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(sel.sessions)) {
		if !unmatched[id] && !yield(sessionInfo(cat, sel.sessions[id])) {
			break
		}
	}
	return sel.damage.Err()
}

package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/history"
	"github.com/profstore/profstore/store/internal/invalid"
	"github.com/profstore/profstore/store/internal/summary"
)

// PruneSessions hides sessions at once and for good, and evicts the chunks that hold
// nothing else. It also returns how many chunks keep their bytes for now, because other
// sessions share them. Their summaries are deleted. It changes nothing if any of them is live
// or pinned, or has a summary that is merged with that of a session which is to stay.
func (st *Store) PruneSessions(ctx context.Context, ids ...SessionID) (freed Evicted, shared int, err error) {
	if err := st.checkWritable(); err != nil {
		return freed, 0, err
	}
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return freed, 0, err
	}
	defer cat.Close()
	set, err := cat.Summaries()
	if err != nil {
		return freed, 0, err
	}
	touched, reports := map[*catalog.Chunk]bool{}, map[chunkmgr.Number]*catalog.Chunk{}
	for _, id := range ids {
		s, err := cat.Session(id)
		if err != nil && !cat.State.Pruned.Has(uint64(id)) {
			if err = checkSummaryAlone(set, id, ids, err); err == nil {
				continue
			}
		}
		if err != nil {
			return freed, 0, err
		}
		if s.Status == Live {
			return freed, 0, invalid.Errorf("session %v: it is live; stop its writer first", id)
		}
		for _, p := range s.Parts {
			touched[p.Chunk] = true
		}
		for _, c := range cat.ReportChunks(s) {
			reports[c.Number] = s.Parts.Last().Chunk
			touched[c] = true
		}
	}
	var state *meta.State
	err = st.meta.Update(func(s *meta.State) error {
		state = s
		for _, id := range ids {
			if s.Pinned.Has(uint64(id)) {
				return invalid.Errorf("session %v: it is pinned; unpin it first", id)
			}
			s.Pruned.Add(uint64(id))
		}
		return nil
	})
	if err != nil {
		return freed, 0, err
	}
	var unused []chunkmgr.Info
	for c := range touched {
		holder := cmp.Or(reports[c.Number], c) // a report goes with its session's last chunk
		if !slices.ContainsFunc(holder.Contents.Sessions, func(p index.Session) bool { return !state.Pruned.Has(uint64(p.ID)) }) {
			unused = append(unused, *c.Info)
		}
	}
	removed, err := st.chunks.Remove(unused)
	st.tidySummaries(history.Plan{})
	return Evicted(removed), len(touched) - int(removed.Chunks), err
}

// checkSummaryAlone returns nil if a session that has no records has a summary, which it shares
// with none but the given sessions. Otherwise it returns gone, or what is in the way.
func checkSummaryAlone(set *summary.Set, id SessionID, along []SessionID, gone error) error {
	group := set.GroupOf(id)
	if group == nil {
		if slices.ContainsFunc(set.Files, func(f *summary.File) bool { return f.Sessions.Has(uint64(id)) }) {
			return nil
		}
		return gone
	}
	for member := range group.Members.All() {
		if !slices.Contains(along, SessionID(member)) {
			return invalid.Errorf("session %v: its summary is merged with others of %q, and cannot be taken apart; the group is sessions %v", id, group.Header.Name, group.Members)
		}
	}
	return nil
}

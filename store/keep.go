package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
)

// Pin keeps a session and its summary, whatever their age, until Unpin. They still count against
// the budget. A live session goes on growing until the pinned ones have [Limits.PinnedShare]. Then its
// writes fail with ErrFull, so that those of other sessions do not.
func (st *Store) Pin(ctx context.Context, id SessionID) error {
	if err := st.checkWritable(); err != nil {
		return err
	}
	s, err := st.findSummarisedSession(ctx, id)
	if err != nil {
		return err
	}
	return st.meta.Update(func(state *meta.State) error {
		present := func(p catalog.Part) bool { return !state.Retired.Has(uint64(p.Chunk.Number)) }
		if state.Pruned.Has(uint64(id)) || s != nil && s.Status != Live && !slices.ContainsFunc(s.Parts, present) {
			return fmt.Errorf("session %v: %w any more; it has just been evicted or pruned", id, ErrNoSession)
		}
		state.Pinned.Add(uint64(id))
		return nil
	})
}

// findSummarisedSession is findSession, but returns nil for a session that has only a summary.
func (st *Store) findSummarisedSession(ctx context.Context, id SessionID) (*catalog.Session, error) {
	s, gone := st.findSession(ctx, id)
	if !errors.Is(gone, ErrNoSession) {
		return s, gone
	}
	set, err := st.source.Summaries.Load()
	if err != nil {
		return nil, err
	}
	defer set.Close()
	return nil, checkSummaryAlone(set, id, nil, gone)
}

// Unpin undoes Pin. It does nothing to a session that is not pinned.
func (st *Store) Unpin(ctx context.Context, id SessionID) error {
	if err := st.checkWritable(); err != nil {
		return err
	}
	return st.meta.Update(func(s *meta.State) (err error) {
		if !s.Pinned.Has(uint64(id)) {
			_, err = st.findSummarisedSession(ctx, id)
		}
		s.Pinned.Remove(uint64(id))
		return err
	})
}

// PinnedShare returns the size of all pinned sessions and summaries at which live pinned sessions
// stop growing: three quarters of the budget, less what the smallest store needs for itself.
func (l Limits) PinnedShare() int64 { return l.MaxBytes/4*3 - 128<<10 }

// checkPinnedShare returns why the sessions that share a chunk may not have another, or nil.
func (st *Store) checkPinnedShare(sessions []SessionID) error {
	state, err := st.meta.State()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(sessions, func(id SessionID) bool { return state.Pinned.Has(uint64(id)) })
	if i < 0 {
		return nil
	}
	cat, err := st.source.Load(context.Background())
	if err != nil {
		return err
	}
	taken := cat.PinnedBytes()
	if manifest, err := st.source.Summaries.Manifest(); err == nil {
		taken += manifest.Bytes()
	}
	if taken >= Limits(cat.Listing.Limits).PinnedShare() {
		return fmt.Errorf("%w: pinned sessions have taken their share of its budget; unpin session %v or raise the budget", ErrFull, sessions[i])
	}
	return nil
}

// mustKeep reports whether a chunk holds a pinned session or an import in progress. In doubt it does.
func (st *Store) mustKeep(c chunkmgr.Info) bool {
	state, err := st.meta.State()
	if err != nil {
		return true
	}
	protected := st.runningImports()
	if protected.Has(uint64(c.Tag)) { // it is of a bundle
		return true
	}
	for id := range state.Pinned.All() {
		protected.Add(id)
	}
	return !protected.Empty() && st.holdsAny(c, protected)
}

// keptChunks remembers what the chunks hold that are asked about at every eviction.
type keptChunks struct {
	mu       sync.Mutex // eviction takes it under any other lock, so it is taken last
	contents map[chunkmgr.Number]*index.Chunk
}

// holdsAny reports whether a chunk has records of any of the sessions. In doubt it does.
func (st *Store) holdsAny(c chunkmgr.Info, sessions idset.Set) bool {
	k := &st.kept
	k.mu.Lock()
	defer k.mu.Unlock()
	known := k.contents[c.Number]
	if known == nil {
		known = st.source.Indexed(c.Number)
	}
	delete(k.contents, c.Number)
	contents, err := st.source.ScanContents(&c, known, c.Published.End, &record.DamageLog{})
	if err != nil {
		return !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrEvicted)
	}
	holds := slices.ContainsFunc(contents.Sessions, func(p index.Session) bool { return sessions.Has(uint64(p.ID)) })
	if holds {
		k.contents[c.Number] = contents
	}
	return holds
}

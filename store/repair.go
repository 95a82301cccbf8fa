package store

import (
	"context"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/store/internal/history"
	"github.com/profstore/profstore/store/internal/record"
)

// Reindex builds the index afresh from the chunks, and brings a lost or outdated meta file
// up to them. It makes the summaries that are due, and replaces damaged ones as far as their
// records exist. Damaged chunks stay out of the index, and make the error match [ErrPartial].
func (st *Store) Reindex(ctx context.Context) error {
	if err := st.checkWritable(); err != nil {
		return err
	}
	if err := st.source.Index.Remove(); err != nil {
		return err
	}
	st.indexer.Forget()
	if err := st.indexer.Update(ctx); err != nil {
		return err
	}
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return err
	}
	err = st.meta.Update(func(state *meta.State) error {
		if n := len(cat.Sessions); n > 0 {
			state.LastSession = max(state.LastSession, uint64(cat.Sessions[n-1].ID()))
		}
		return nil
	})
	if err == nil {
		err = st.summarise(ctx, history.Plan{Summarise: history.Worthwhile, CheckAll: true})
	}
	if err == nil {
		_, err = st.Stats(ctx)
	}
	return err
}

// PruneLost gives up the chunks of which nothing can be read, because their file, its header
// or every block is lost, and the damaged summaries. From then on they count as evicted, and no longer make answers partial.
func (st *Store) PruneLost(ctx context.Context) (Evicted, error) {
	if err := st.checkWritable(); err != nil {
		return Evicted{}, err
	}
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return Evicted{}, err
	}
	var lost []chunkmgr.Info
	for _, c := range cat.Chunks {
		if cat.Damage.Files[c.Path] && (c.State == chunkmgr.Unreadable || len(c.Contents.Sessions) == 0 && c.Tag&record.ReportTag == 0) {
			lost = append(lost, *c.Info)
		}
	}
	freed, err := st.chunks.Remove(lost)
	if err == nil && st.source.Summaries.Exists() {
		err = st.history.Round(ctx, history.Plan{CheckAll: true, DropDamaged: true})
	}
	return Evicted(freed), err
}

// highestSession returns the highest ID in a chunk, for a meta file that is being rebuilt.
func highestSession(chunk *chunkmgr.Reader) (highest uint64) {
	_ = record.Scan(chunk, chunkmgr.HeaderSize, chunk.Published.End, &record.DamageLog{}, func(r *record.Record) {
		if r.Kind == record.KindSession || r.Kind == record.KindSessionEnd {
			highest = max(highest, uint64(r.Session()))
		}
	})
	return highest
}

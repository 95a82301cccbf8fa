package store_test

import (
	"sync"
	"testing"

	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

func viewOf(t *testing.T, st *store.Store) *store.View {
	t.Helper()
	v, err := st.View(t.Context())
	check(t, err)
	t.Cleanup(v.Close)
	return v
}

func TestViewAnswersAlikeAfterItsChunksAreEvicted(t *testing.T) {
	t.Parallel()
	if sys.SpareFiles() == 0 {
		t.Skip("a view keeps no files open on this system")
	}
	st := newStore(t, smallBudget)
	id, _ := recordRaw(t, st, "api", 100<<10)
	loads := 0
	stop := probe.OnCatalogLoad(st.Dir(), func() { loads++ })
	v, q := viewOf(t, reader(t, st.Dir())), store.Query{Sessions: []store.SessionID{id}}
	collect(t, v.Sessions(t.Context(), q))
	collect(t, v.RawBlocks(t.Context(), q))
	if stop(); loads != 1 {
		t.Errorf("the catalog was loaded %d times", loads)
	}

	recordRaw(t, st, "api", 2*smallBudget)
	if left := collect(t, st.RawBlocks(t.Context(), q)); len(left) > 0 {
		t.Fatalf("the view kept %d blocks from eviction", len(left))
	}
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			sessions, blocks := collect(t, v.Sessions(t.Context(), store.Query{})), collect(t, v.RawBlocks(t.Context(), q))
			if len(sessions) != 1 || sessions[0].RawBlocks != 100 || len(blocks) != 100 {
				t.Errorf("got %d blocks of %+v", len(blocks), sessions)
			}
		})
	}
	readers.Wait()
	v.Close()
	wantError(t, errorOf(v.Stats(t.Context())), store.ErrClosed)
}

func TestViewThatCannotKeepAChunkOpenSaysThatItWasEvicted(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	recordRaw(t, st, "api", 500<<10)
	r := reader(t, st.Dir())
	for range sys.SpareFiles() / int64(statsOf(t, st).Chunks) { // these take all the files
		viewOf(t, r)
	}
	v := viewOf(t, r)
	recordRaw(t, st, "api", 2*smallBudget)
	var last error
	for _, last = range v.RawBlocks(t.Context(), store.Query{}) {
		continue
	}
	wantError(t, last, store.ErrPartial, "evicted")
	wantError(t, last, store.ErrEvicted)
}

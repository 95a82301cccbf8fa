package store

import (
	"context"
	"sync/atomic"

	"github.com/profstore/profstore/store/internal/catalog"
)

// A View is the store as it was at one moment, so that the answers to several questions agree.
// It has the reading methods of a [Store], and is safe for concurrent use.
//
// A View delays neither writers nor eviction. It keeps chunks open, so that those that are
// evicted meanwhile stay readable, and keep their disk space until it is closed. If the process
// cannot spare a file for each, and one of the others is evicted, an answer that needs it comes
// with an error that matches [ErrPartial] and [ErrEvicted].
type View struct {
	questions
	cat        *catalog.Catalog
	crashFiles []SessionID
	closed     atomic.Bool
}

// View returns the store as it is now. The caller must close it.
func (st *Store) View(ctx context.Context) (*View, error) {
	if st.closed.Load() {
		return nil, ErrClosed
	}
	// Crash files are listed first, since one is removed only once its chunk exists.
	v := &View{crashFiles: st.crashFiles()}
	v.questions = questions{st: st, catalog: v.ownCatalog}
	var err error
	if v.cat, err = st.source.LoadShared(ctx); err != nil {
		return nil, err
	}
	return v, nil
}

func (v *View) ownCatalog(context.Context) (*catalog.Catalog, error) {
	if v.closed.Load() || v.st.closed.Load() {
		return nil, ErrClosed
	}
	return v.cat, nil
}

// Dir returns the absolute path of the store.
func (v *View) Dir() string { return v.st.Dir() }

// Close releases the view's files. Closing twice does nothing.
func (v *View) Close() {
	if !v.closed.Swap(true) {
		v.cat.Close()
	}
}

// loadCatalog returns a catalog for one question.
func (st *Store) loadCatalog(ctx context.Context) (*catalog.Catalog, error) {
	return st.nextCatalog(ctx, nil)
}

// nextCatalog returns a catalog that takes over what before knows, unless that is nil.
func (st *Store) nextCatalog(ctx context.Context, before *catalog.Catalog) (*catalog.Catalog, error) {
	switch {
	case st.closed.Load():
		return nil, ErrClosed
	case before != nil:
		return before.Refresh(ctx)
	}
	return st.source.Load(ctx)
}

func (st *Store) findSession(ctx context.Context, id SessionID) (*catalog.Session, error) {
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return nil, err
	}
	return cat.Session(id)
}

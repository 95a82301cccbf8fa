package store

import (
	"errors"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
)

// Renew is for a writer that must outlast its store's files, and calls it every so often. While
// the store is still in its directory it returns st, and mends a lost meta file. If the store was
// deleted or replaced, it opens the one that is there now, or makes one, and st should be closed.
//
// Where the new store has the default limits and group, it gets those that st had at its Open or
// its last Renew.
func (st *Store) Renew() (*Store, error) {
	if err := st.checkWritable(); err != nil {
		return nil, err
	}
	group := groupOf(st.Dir()) // first, since a folder that is gone would pass for private
	if now, err := meta.Read(st.Dir()); err == nil && now.StoreID == st.chunks.StoreID() {
		st.lastSeen.Store(&settings{Limits{MaxBytes: now.MaxBytes, MaxAge: now.MaxAge}, group})
		return st, nil
	}
	next, err := Open(st.Dir(), &st.opts)
	if err != nil {
		return nil, err
	}
	if next.chunks.StoreID() == st.chunks.StoreID() { // opening has mended it
		return st, next.Close()
	}
	if err := next.inherit(st.lastSeen.Load()); err != nil {
		return nil, errors.Join(err, next.Close())
	}
	return next, nil
}

// settings are what a store passes on to the one that replaces it.
type settings struct {
	limits Limits
	group  int
}

// groupOf returns the group that shares the store in dir, or 0.
func groupOf(dir string) int {
	if access := meta.Access(dir); access.Shared {
		return access.Group
	}
	return 0
}

func (st *Store) inherit(from *settings) error {
	own := st.lastSeen.Load()
	limits := own.limits
	if limits.MaxBytes == chunkmgr.DefaultMaxBytes {
		limits.MaxBytes = from.limits.MaxBytes
	}
	if limits.MaxAge == 0 {
		limits.MaxAge = from.limits.MaxAge
	}
	_, err := st.SetLimits(limits)
	if err == nil && own.group == 0 && from.group != 0 {
		err = st.chunks.Share(from.group)
	}
	st.lastSeen.Store(&settings{limits, groupOf(st.Dir())})
	return err
}

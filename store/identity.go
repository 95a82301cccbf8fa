package store

import (
	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
)

// A StoreID tells a store from every other, including one that is later made in the same directory.
type StoreID [16]byte //nolint:revive // beside SessionID, a bare ID would be unclear

// An Identity says which store is in a directory, and how it is set up.
type Identity struct {
	ID     StoreID
	Limits Limits
	Group  int // as in [Options]; 0 for a private store
}

// Identity reads which store is in st's directory now. It fails if that was deleted or has lost
// its meta file, and has another ID if it was replaced. Either way a writer must call [Open] again.
func (st *Store) Identity() (Identity, error) {
	access := meta.Access(st.Dir())
	state, err := meta.Read(st.Dir())
	if err != nil {
		return Identity{}, err
	}
	id := Identity{ID: state.StoreID, Limits: Limits{MaxBytes: state.MaxBytes, MaxAge: state.MaxAge}}
	if access.Shared {
		id.Group = access.Group
	}
	return id, nil
}

// Inherit gives st the limits and the group of a store that it replaces. Settings that st already
// has, other than the defaults, stay.
func (st *Store) Inherit(from Identity) error {
	if err := st.checkWritable(); err != nil {
		return err
	}
	now, err := st.Identity()
	if err != nil {
		return err
	}
	limits := now.Limits
	if limits.MaxBytes == chunkmgr.DefaultMaxBytes {
		limits.MaxBytes = from.Limits.MaxBytes
	}
	if limits.MaxAge == 0 {
		limits.MaxAge = from.Limits.MaxAge
	}
	if _, err := st.SetLimits(limits); err != nil || now.Group != 0 || from.Group == 0 {
		return err
	}
	return st.chunks.Share(from.Group)
}

package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store/internal/invalid"
)

// An import in progress holds the lock on a file named for its session. That tells every process
// not to evict it, and keeps other imports out of the session. The lock dies with its holder.
const (
	importLockPrefix = "session-"
	importLockSuffix = ".lock"
)

func (st *Store) importLockPath(id SessionID) string {
	return filepath.Join(st.Dir(), importLockPrefix+id.String()+importLockSuffix)
}

// An importLock is the lock of one import. The nil one is for a session that needs none.
type importLock struct{ unlock func() }

func (st *Store) lockImport(id SessionID) (*importLock, error) {
	unlock, err := meta.Access(st.Dir()).Claim(st.importLockPath(id))
	if err != nil {
		return nil, err
	} else if unlock == nil {
		return nil, invalid.Errorf("session %v: another import is still writing to it", id)
	}
	return &importLock{unlock}, nil
}

// importLocks returns the sessions that have a lock file, whether or not it is held.
func (st *Store) importLocks() (ids []SessionID) {
	entries, _ := os.ReadDir(st.Dir())
	for _, e := range entries {
		n, _ := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(e.Name(), importLockPrefix), importLockSuffix), 10, 64)
		if e.Name() == filepath.Base(st.importLockPath(SessionID(n))) {
			ids = append(ids, SessionID(n))
		}
	}
	return ids
}

func (st *Store) runningImports() (ids idset.Set) {
	for _, id := range st.importLocks() {
		if sys.IsClaimed(st.importLockPath(id)) {
			ids.Add(uint64(id))
		}
	}
	return ids
}

func (st *Store) removeDeadImportLocks() {
	for _, id := range st.importLocks() {
		if stat, err := os.Lstat(st.importLockPath(id)); err != nil || stat.Size() > 0 {
			continue // it is not ours
		}
		if unlock, _ := meta.Access(st.Dir()).TryClaim(st.importLockPath(id)); unlock != nil {
			unlock()
		}
	}
}

// checkImportIsWhole returns an error if any of an import's chunks has been evicted, as happens
// beside a release that does not know of the lock.
func (st *Store) checkImportIsWhole(id SessionID, chunks []chunkmgr.Number) error {
	state, err := st.meta.State()
	if err != nil {
		return err
	}
	for _, n := range chunks {
		if state.Retired.Has(uint64(n)) {
			return fmt.Errorf("session %v: part of the import was %w by another program while it ran; raise the budget and import again", id, ErrEvicted)
		}
	}
	return nil
}

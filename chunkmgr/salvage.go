package chunkmgr

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/profstore/profstore/internal/meta"
)

// idMargin is how many IDs a rebuilt meta file skips. The latest ones may have left no
// trace, if their chunks were pruned and the copy of the state is behind or lost.
const idMargin = 1000

// Meta is how package store keeps its own facts in the meta file. It has no other use.
func (m *Manager) Meta() meta.Handle { return meta.Keeper{State: m.state, Update: m.update}.Seal() }

func (m *Manager) state() (*meta.State, error) {
	state, err := meta.Read(m.dir)
	if !meta.IsLost(err) {
		if err == nil && m.salvaged.Load() != nil {
			m.salvaged.Store(nil)
		}
		return state, err
	}
	if state = m.salvaged.Load(); state == nil {
		if state, err = m.salvage(err); err != nil {
			return nil, err
		}
		m.salvaged.Store(state)
	}
	return state, nil
}

func (m *Manager) update(change func(*meta.State) error) error {
	if m.opts.ReadOnly {
		return ErrReadOnly
	}
	checked := func(state *meta.State) error {
		if state.StoreID != m.storeID {
			return fmt.Errorf("%s: %w: another store has taken the place of the one that was opened", m.dir, ErrDamaged)
		}
		return change(state)
	}
	err := meta.Update(m.dir, checked)
	if !meta.IsLost(err) {
		return err
	}
	if err := meta.Restore(m.dir, m.rebuild); err != nil {
		return err
	}
	return meta.Update(m.dir, checked)
}

// rebuild is salvage, with the IDs that only the chunks' blocks can tell.
func (m *Manager) rebuild(lost error) (*meta.State, error) {
	state, err := m.salvage(lost)
	if err != nil || m.opts.HighestID == nil {
		return state, err
	}
	for n := range state.Present.All() {
		if r, err := m.openChunk(Number(n), os.O_RDONLY); err == nil {
			state.LastSession = max(state.LastSession, m.opts.HighestID(r))
			_ = r.Close()
		}
	}
	state.LastSession += idMargin
	state.LastSkipped = state.LastSession
	return state, nil
}

// salvage works out a state from the lock file's copy and from the chunks' headers. It
// returns lost if neither shows that the folder is a store.
func (m *Manager) salvage(lost error) (*meta.State, error) {
	entries, _ := os.ReadDir(filepath.Join(m.dir, chunksDir))
	var files []Info
	votes, used := map[[16]byte]int{}, int64(0)
	for _, entry := range entries {
		if n := numberOf(entry.Name()); n != 0 {
			c, err := m.stat(n)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, err
			}
			if files, used = append(files, c), used+c.DiskBytes; c.header.number == n {
				votes[c.header.storeID]++
			}
		}
	}
	state := meta.ReadCopy(m.dir)
	if state == nil {
		if len(votes) == 0 {
			return nil, lost
		}
		// The budget is unknown, and a guess must not evict anything.
		state = &meta.State{MaxBytes: max(DefaultMaxBytes, 2*used), Floors: map[uint32]meta.Floor{}}
		state.StoreID = slices.MaxFunc(slices.Collect(maps.Keys(votes)), func(a, b [16]byte) int {
			return cmp.Or(cmp.Compare(votes[a], votes[b]), slices.Compare(a[:], b[:]))
		})
	}
	// Numbers that the copy does not know, and that have no file, pass for evicted.
	next := highestNumber(state) + 1
	for _, c := range files {
		n := uint64(c.Number)
		if !state.Retired.Has(n) && (!c.bare || c.header.number == c.Number) {
			state.Present.Add(n)
		}
		state.Retired.AddRange(next, n-1)
		next = max(next, n+1)
	}
	state.Retired.AddRange(next, min(next+idMargin-1, math.MaxUint32))
	state.Lost = lost
	return state, nil
}

// metaDamage describes the loss of the meta file.
func (m *Manager) metaDamage(lost error) *DamageError {
	cause := errors.New("the file is garbled; the next writer rebuilds it")
	if errors.Is(lost, fs.ErrNotExist) {
		cause = errors.New("the file is missing; the next writer rebuilds it")
	}
	return &DamageError{Path: filepath.Join(m.dir, meta.Name), Cause: cause}
}

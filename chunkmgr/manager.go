package chunkmgr

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/sys"
)

const chunksDir = meta.ChunksDir

// Options configure a Manager. The zero value gives the defaults.
type Options struct {
	// ReadOnly opens an existing store and never writes to it.
	ReadOnly bool

	// Companions names the files and flat folders that the caller keeps in the directory. They
	// count against the budget, and no store is created where one of them exists.
	Companions []string

	// Allowance, if set, returns how much of a budget the Companions may grow to. What
	// is inside a folder comes on top, and a file there claims room by its length.
	Allowance func(maxBytes int64) int64

	// Spool names a folder among the Companions whose files wait to be moved into chunks. Nobody
	// asked for their room, so however large they are, they take at most a 16th of the budget
	// from the chunks.
	Spool string

	// AttachedTo, if set, returns the chunk that another belongs to, or 0. The two are
	// evicted together.
	AttachedTo func(Info) Number

	// ShareByTag evicts from the tag that has the most, so that one writer cannot push out the rest.
	ShareByTag bool

	// Keep, if set, is asked before a chunk is evicted, and may forbid it. It runs
	// on any goroutine, and may read chunks but not write or remove them.
	Keep func(Info) bool

	// HighestID, if set, returns the highest of the caller's own IDs in a chunk. It is
	// asked when a lost meta file is rebuilt.
	HighestID func(*Reader) uint64
}

// A Manager runs the chunks of one directory. It is safe for concurrent use, and
// holds no resources of its own.
type Manager struct {
	dir     string
	opts    Options
	storeID [16]byte
	writer  uint64

	salvaged atomic.Pointer[meta.State] // stands in for the meta file while that is lost

	mu      sync.Mutex      // guards settled
	settled map[Number]Info // chunks that will never change again
}

// Open returns a Manager for dir, and creates a store there unless one exists or
// opts asks for read-only access. Other files in dir are left alone.
func Open(dir string, opts *Options) (*Manager, error) {
	dir, err := filepath.Abs(dir) // the program may change its directory later
	if err != nil {
		return nil, err
	}
	m := &Manager{dir: dir, writer: mathrand.Uint64(), settled: map[Number]Info{}}
	if opts != nil {
		m.opts = *opts
	}
	state, err := m.state()
	if errors.Is(err, fs.ErrNotExist) {
		state, err = m.createStore()
	} else if errors.Is(err, ErrForeign) {
		err = fmt.Errorf("%w; choose another folder", err)
	}
	if err != nil {
		return nil, err
	}
	m.storeID = state.StoreID
	if m.opts.ReadOnly {
		return m, nil
	}
	if err := makeDir(filepath.Join(dir, chunksDir)); err != nil {
		return nil, err
	}
	if state.Lost != nil {
		_ = meta.Restore(dir, m.rebuild) // on a full disk, the first update tries again
	}
	return m, nil
}

func (m *Manager) createStore() (*meta.State, error) {
	if m.opts.ReadOnly {
		return nil, fmt.Errorf("%s: %w", m.dir, ErrNoStore)
	}
	for _, name := range append([]string{chunksDir}, m.opts.Companions...) {
		if _, err := os.Lstat(filepath.Join(m.dir, name)); err != nil {
			continue
		}
		if state, err := meta.Read(m.dir); err == nil {
			return state, nil // a neighbour has just created the store
		}
		return nil, fmt.Errorf("%s: %w, or its store has lost the file %q; choose another folder",
			filepath.Join(m.dir, name), ErrForeign, meta.Name)
	}
	if err := makeDir(m.dir); err != nil {
		return nil, err
	}
	first := meta.State{MaxBytes: DefaultMaxBytes}
	rand.Read(first.StoreID[:])
	if err := meta.Create(m.dir, first); err != nil {
		return nil, err
	}
	return meta.Read(m.dir)
}

// makeDir creates a directory and its parents so that they survive power loss.
func makeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if parent != path {
		if err := makeDir(parent); err != nil {
			return err
		}
	}
	if err := (sys.Access{}).Mkdir(path); err != nil {
		return err
	}
	return sys.SyncDir(parent)
}

// Dir returns the absolute path of the store.
func (m *Manager) Dir() string { return m.dir }

// StoreID returns the random ID that the store was given when it was created.
func (m *Manager) StoreID() [16]byte { return m.storeID }

func (m *Manager) path(n Number) string {
	return filepath.Join(m.dir, chunksDir, fmt.Sprintf("%010d%s", n, chunkSuffix))
}

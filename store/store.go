package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/history"
	"github.com/profstore/profstore/store/internal/invalid"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/internal/write"
)

const defaultSyncInterval = 5 * time.Second

// Options configure a Store. The zero value gives the defaults.
type Options struct {
	// ReadOnly opens an existing store, and never creates, repairs or writes anything.
	ReadOnly bool

	// MaxBytes and MaxAge, unless they are zero, replace the limits that are stored
	// with the store. See [Limits].
	MaxBytes int64
	MaxAge   time.Duration

	// SyncInterval is how long a committed record may wait to be synced. The default
	// is five seconds.
	SyncInterval time.Duration

	// Group, unless it is zero, is the ID of a Unix group that may read and write the store
	// from now on: its folder, its files, and those that any process makes later. A
	// negative one makes the store private to its owner again, as a new store is.
	Group int
}

// A Store is an open profile store.
type Store struct {
	questions
	opts    Options
	chunks  *chunkmgr.Manager
	meta    meta.Keeper
	ring    *mmapring.Ring
	source  *catalog.Source
	writers *write.Pool
	clock   clock.Clock
	closed  atomic.Bool

	lastSeen atomic.Pointer[settings] // for Renew

	mu       sync.Mutex // guards sessions and upkeep
	sessions map[SessionID]*Session
	upkeep   *upkeep // nil until the first session

	kept    keptChunks
	indexer catalog.Indexer
	history history.Keeper
	backlog backlog
}

// Open opens the store in dir, and creates it if need be. opts may be nil. Other
// files in dir are never changed.
func Open(dir string, opts *Options) (*Store, error) {
	st := &Store{sessions: map[SessionID]*Session{}, kept: keptChunks{contents: map[chunkmgr.Number]*index.Chunk{}}}
	if opts != nil {
		st.opts = *opts
	}
	if dir == "" {
		return nil, invalid.Errorf("store directory: the path is empty")
	}
	if st.opts.SyncInterval < 0 {
		return nil, invalid.Errorf("SyncInterval %v: it is negative", st.opts.SyncInterval)
	}
	if err := (Limits{cmp.Or(st.opts.MaxBytes, chunkmgr.DefaultMaxBytes), st.opts.MaxAge}).Check(); err != nil {
		return nil, err
	}
	st.opts.SyncInterval = cmp.Or(st.opts.SyncInterval, defaultSyncInterval)

	var err error
	st.chunks, err = chunkmgr.Open(dir, &chunkmgr.Options{
		ReadOnly:   st.opts.ReadOnly,
		Companions: []string{catalog.IndexName, crashDir, summary.FolderName},
		Allowance:  func(maxBytes int64) int64 { return catalog.IndexAllowance(maxBytes) + history.Reserve(maxBytes) },
		ShareByTag: true,
		Spool:      crashDir,
		AttachedTo: record.ReportOwner,
		Keep:       st.mustKeep,
		HighestID:  highestSession,
	})
	if err != nil {
		return nil, err
	}
	st.clock.Start()
	st.meta, st.ring = meta.Unseal(st.chunks.Meta()), mmapring.New(st.chunks)
	st.source = &catalog.Source{Chunks: st.chunks, Meta: st.meta, Index: index.At(filepath.Join(st.Dir(), catalog.IndexName))}
	st.source.Summaries = &summary.Folder{Store: st.Dir(), StoreID: st.chunks.StoreID()}
	st.history = history.Keeper{Source: st.source, Reports: st.reportToKeep, Importing: st.runningImports}
	st.backlog.large = make(chan struct{}, 1)
	st.writers = &write.Pool{
		Chunks: st.chunks, Ring: st.ring, Clock: &st.clock, Drops: write.NewDrops(),
		FindImported: st.findImported, MayGrow: st.checkPinnedShare, Rotating: st.noteRotation,
	}
	st.questions, st.indexer.Source = questions{st: st, catalog: st.loadCatalog}, st.source
	if !st.opts.ReadOnly {
		if err := st.prepareForWriting(); err != nil {
			return nil, err
		}
	}
	return st, nil
}

func (st *Store) prepareForWriting() error {
	if st.opts.Group != 0 {
		if err := st.chunks.Share(st.opts.Group); err != nil {
			return err
		}
	}
	// What is not recovered or folded is still read, and a full disk must not keep out the
	// caller who would prune it.
	_, _ = st.ring.Recover(), st.foldCrashFiles()
	st.removeDeadImportLocks()
	stored, err := st.Limits()
	if err != nil {
		return err
	}
	wanted := Limits{MaxBytes: cmp.Or(st.opts.MaxBytes, stored.MaxBytes), MaxAge: cmp.Or(st.opts.MaxAge, stored.MaxAge)}
	st.lastSeen.Store(&settings{wanted, groupOf(st.Dir())})
	if wanted == stored {
		_ = st.evictExpired() // upkeep tries again
		return nil
	}
	_, err = st.setLimits(wanted, time.Now().Add(recordingPatience))
	return err
}

// Dir returns the absolute path of the store.
func (st *Store) Dir() string { return st.chunks.Dir() }

// Sync makes every record written through st survive power loss.
func (st *Store) Sync() error {
	if st.closed.Load() {
		return ErrClosed
	}
	_ = st.saveDrops() // upkeep tries again
	return st.writers.Sync()
}

// Close closes the sessions that are still open, syncs, and ends all background
// work. Closing twice does nothing.
func (st *Store) Close() (err error) {
	st.mu.Lock()
	already, upkeep, open := st.closed.Swap(true), st.upkeep, maps.Clone(st.sessions)
	st.mu.Unlock()
	if already || st.opts.ReadOnly {
		return nil
	}
	upkeep.stop()
	for _, id := range slices.Sorted(maps.Keys(open)) {
		err = errors.Join(err, open[id].Close())
	}
	// Neither is worth failing for: the records are safe, and the index can be rebuilt.
	_, _ = st.saveDrops(), st.indexer.Update(context.Background())
	st.summariseAtClose()
	return err
}

// checkWritable returns why st cannot be written to, if it cannot.
func (st *Store) checkWritable() error {
	switch {
	case st.closed.Load():
		return ErrClosed
	case st.opts.ReadOnly:
		return ErrReadOnly
	}
	return nil
}

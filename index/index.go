// Package index keeps, in a bbolt file, what each chunk holds: its sessions, its
// series, its marker type tags, and a sparse index of its blocks by kind, tag and time.
//
// The index is derived. Whatever it lacks, a reader gets by scanning the chunk, so
// no failure here may change an answer. Hence all that is known of a chunk is one
// checksummed value: bbolt has no checksums of its own, and with many keys a lost one
// would go unnoticed.
//
// bbolt's file lock shuts other processes out, so each call opens the file, waits
// only briefly for it, and closes it again. An [Index] is safe for concurrent use.
package index

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/internal/wire"
)

// Errors from any call. The caller goes on without the index.
var (
	// ErrBusy means that another process holds the file.
	ErrBusy = errors.New("index is busy")
	// ErrFull means that the file has reached its size limit.
	ErrFull = errors.New("index is full")
	// ErrDamaged means that bbolt cannot use the file.
	ErrDamaged = errors.New("index is damaged")
)

var chunksBucket = []byte("chunks")

// bbolt polls for its lock every 50 ms.
const (
	readTimeout  = 120 * time.Millisecond
	writeTimeout = 520 * time.Millisecond
)

// An Index is a handle on an index file, which need not exist.
type Index struct{ path string }

// At returns the Index at a path. In a store that is shared with a group, the file is too.
func At(path string) Index { return Index{path} }

// Load returns the sound entries for the chunks that want accepts. After an error
// it still returns those that it had read.
func (x Index) Load(want func(ChunkNumber) bool) (map[ChunkNumber]*Chunk, error) {
	chunks := map[ChunkNumber]*Chunk{}
	if stat, err := os.Stat(x.path); err == nil && stat.Size() == 0 {
		return chunks, nil // its creator has not written to it yet, or died first
	}
	err := x.with(bolt.Options{ReadOnly: true, Timeout: readTimeout}, func(db *bolt.DB) error {
		return db.View(func(tx *bolt.Tx) error {
			bucket := tx.Bucket(chunksBucket)
			if bucket == nil {
				return nil
			}
			var unsound error
			err := forEach(bucket, func(n ChunkNumber, value []byte) {
				if !want(n) {
					return
				}
				if c := decode(value); c != nil && c.Number == n {
					chunks[n] = c
				} else if _, sound := wire.CutChecksum(value); !sound || c != nil {
					unsound = fmt.Errorf("its entry for chunk %d is garbled", n)
				}
			})
			return cmp.Or(err, unsound)
		})
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return chunks, err
}

// Update stores entries and drops those of the chunks that are gone, in one
// transaction that keeps the file within maxBytes.
func (x Index) Update(entries []*Chunk, gone func(ChunkNumber) bool, maxBytes int64) error {
	return x.with(bolt.Options{Timeout: writeTimeout, MaxSize: int(min(maxBytes, 1<<30))}, func(db *bolt.DB) error {
		probe.Reached(probe.IndexOpened)
		db.AllocSize = 16 << 10 // grow by little, since the store's budget pays for it
		return db.Update(func(tx *bolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists(chunksBucket)
			if err != nil {
				return err
			}
			bucket.FillPercent = 0.9 // keys only ever rise
			var stale []ChunkNumber
			err = forEach(bucket, func(n ChunkNumber, value []byte) {
				// An unsound entry may claim any size, and would fill the file if it were kept.
				if _, sound := wire.CutChecksum(value); gone(n) || !sound {
					stale = append(stale, n)
				}
			})
			for _, n := range stale {
				err = errors.Join(err, bucket.Delete(n.key()))
			}
			for _, c := range entries {
				err = errors.Join(err, bucket.Put(c.Number.key(), c.encode()))
			}
			probe.Reached(probe.IndexChanged)
			return err
		})
	})
}

// Remove deletes the file, for the next Update to start afresh.
func (x Index) Remove() error {
	if err := os.Remove(x.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// forEach visits the entries, and stops at keys that only damage can explain.
func forEach(bucket *bolt.Bucket, visit func(ChunkNumber, []byte)) error {
	var last ChunkNumber
	return bucket.ForEach(func(key, value []byte) error {
		if len(key) != 4 || ChunkNumber(binary.BigEndian.Uint32(key)) <= last {
			return errors.New("its keys are out of order")
		}
		last = ChunkNumber(binary.BigEndian.Uint32(key))
		visit(last, value)
		return nil
	})
}

// with runs use on the open file. bbolt trusts its pages, and answers bad ones with a
// panic or a memory fault, which become ErrDamaged here.
func (x Index) with(opts bolt.Options, use func(*bolt.DB) error) (err error) {
	var file *os.File
	opts.OpenFile = func(name string, flag int, _ os.FileMode) (_ *os.File, err error) {
		if opts.ReadOnly {
			file, err = os.Open(name)
		} else if file, err = meta.Access(filepath.Dir(x.path)).Open(name, flag); err == nil && !freelistsFit(file) {
			return nil, errors.Join(errPages, file.Close())
		}
		return file, err
	}
	opts.NoStatistics = true
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			_, _ = sys.Unlock(file), file.Close() // or the lock would outlive the panic
			err = fmt.Errorf("%s: %w: %v", x.path, ErrDamaged, cause)
		}
	}()
	db, err := bolt.Open(x.path, 0, &opts)
	if err == nil {
		if err = db.View(func(tx *bolt.Tx) error { return checkPages(tx, file) }); err == nil {
			err = use(db)
		}
		err = errors.Join(err, db.Close())
	}
	return x.classify(err)
}

// classify tells damage, for which the file is thrown away, from a failure of the system, which says
// nothing about the file.
func (x Index) classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, bolterrors.ErrTimeout):
		err = ErrBusy
	case errors.Is(err, bolterrors.ErrMaxSizeReached):
		err = ErrFull
	case !isFromSystem(err):
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return fmt.Errorf("%s: %w", x.path, err)
}

// flattened starts the errors of system calls that bbolt passes on as mere text.
var flattened = []string{"mmap allocate error: ", "file resize error: ", "file sync error: ", "madvise: ", "truncate: "}

func isFromSystem(err error) bool {
	_, isErrno := errors.AsType[syscall.Errno](err)
	_, isPathError := errors.AsType[*fs.PathError](err)
	return isErrno || isPathError || slices.ContainsFunc(flattened, func(text string) bool { return strings.Contains(err.Error(), text) })
}

package chunkmgr

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/sys"
)

// backupBatch is how many chunks a backup holds open, which saves them from eviction.
const backupBatch = 64

// Backup copies the chunks and the meta file into dir, which must have neither, and syncs
// them. Writers go on meanwhile: the copy has each one's blocks up to some point, with no
// gap. Live chunks are sealed in it, and damage is copied as it is.
func (m *Manager) Backup(ctx context.Context, dir string) error {
	l, err := m.List()
	if err != nil {
		return err
	}
	// Under another name until it is whole, or it would pass for a store that lost its meta file.
	partial := filepath.Join(dir, chunksDir+".partial")
	if err := makeDir(partial); err != nil {
		return err
	}
	defer os.RemoveAll(partial)

	// Newest first: by the time that a chunk is opened, it has all that precedes the later
	// ones, and eviction can take only the oldest end.
	slices.Reverse(l.Chunks)
	var kept idset.Set
	for batch := range slices.Chunk(l.Chunks, backupBatch) {
		if err := m.copyChunks(ctx, batch, partial, &kept); err != nil {
			return err
		}
	}
	now, err := m.state() // read last, so that it knows every ID in the copy
	if err != nil {
		return err
	}
	state := *now
	if now.Lost != nil {
		rebuilt, err := m.rebuild(now.Lost)
		if err != nil {
			return err
		}
		state = *rebuilt
	}
	highest := max(highestNumber(&state), kept.Max())
	state.Present, state.Retired = kept, idset.Set{}
	state.Retired.AddRange(1, highest)
	for n := range kept.All() {
		state.Retired.Remove(n)
	}
	if err := sys.SyncDir(partial); err != nil {
		return err
	}
	if err := os.Rename(partial, filepath.Join(dir, chunksDir)); err != nil {
		return err
	}
	return meta.Create(dir, state)
}

// copyChunks copies chunks into dir, and adds to kept those that the copy should have.
func (m *Manager) copyChunks(ctx context.Context, chunks []Info, dir string, kept *idset.Set) error {
	var open []*Reader
	defer func() {
		for _, r := range open {
			_ = r.Close()
		}
	}()
	for _, c := range chunks {
		r, err := m.OpenChunk(c.Number)
		switch {
		case err == nil:
			open = append(open, r)
		case errors.Is(err, fs.ErrPermission):
			return err
		case errors.Is(err, ErrDamaged):
			kept.Add(uint64(c.Number)) // so that the copy says what it lacks
		case !errors.Is(err, ErrEvicted) && !errors.Is(err, ErrNoChunk):
			return err
		}
	}
	for _, r := range open {
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.State == Live && r.Published == emptyExtent {
			continue
		}
		if err := r.copyTo(filepath.Join(dir, filepath.Base(r.Path))); err != nil {
			return err
		}
		kept.Add(uint64(r.Number))
	}
	return nil
}

func (r *Reader) copyTo(path string) (err error) {
	f, err := sys.Access{}.Create(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sys.Sync(f), f.Close()) }()
	if r.Damage != nil {
		_, err = io.Copy(f, io.NewSectionReader(r, 0, math.MaxUint32))
		return err
	}
	h := r.header
	h.written = r.Written.UnixNano()
	if r.State == Live {
		if h.state = Sealed; r.Published != r.Synced {
			h.written = time.Now().UnixNano()
		}
	}
	if r.attended {
		h.synced = h.published
	}
	if _, err := f.Write(h.encode()); err != nil {
		return err
	}
	if _, err := io.Copy(f, io.NewSectionReader(r, HeaderSize, int64(r.Published.End)-HeaderSize)); err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, r.Written) // it dates the unsynced blocks of a crash
}

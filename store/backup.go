package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store/internal/invalid"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
)

// Backup copies the store into dir, which must be new or empty, while writers go on. The
// copy is a store of its own, private to the user, and synced when Backup returns. It has
// every record that was committed before the call and not evicted during it. Sessions that
// are live are closed in the copy.
//
// If the store is damaged, so is the copy, and the error matches [ErrPartial].
func (st *Store) Backup(ctx context.Context, dir string) error {
	if st.closed.Load() {
		return ErrClosed
	}
	if dir == "" {
		return invalid.Errorf("backup folder: the path is empty")
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" }) {
		return invalid.Errorf("backup folder %s: it is not empty; name a new one", dir)
	}
	// The crash files go first, since one is removed only once its chunk exists.
	if err = st.copyCrashFiles(filepath.Join(dir, crashDir)); err == nil {
		err = st.copyRecords(ctx, dir)
	}
	if err != nil {
		for _, name := range []string{crashDir, summary.FolderName, meta.Name, meta.ChunksDir} {
			_ = os.RemoveAll(filepath.Join(dir, name))
		}
		return fmt.Errorf("back up to %s: %w", dir, err)
	}
	// Opened read-only, so that nothing expires. Indexing it reads every checksum back.
	backup, err := Open(dir, &Options{ReadOnly: true})
	if err != nil {
		return err
	}
	_ = backup.indexer.Update(ctx)
	_, err = backup.Stats(ctx)
	return cmp.Or(err, backup.checkSummaries(), backup.Close())
}

func (st *Store) checkSummaries() error {
	set, err := st.source.Summaries.Load()
	if err != nil {
		return err
	}
	defer set.Close()
	var log record.DamageLog
	for _, f := range set.Files {
		if err := log.Absorb(f.Check()); err != nil {
			return err
		}
	}
	for _, e := range set.Traces {
		if err := log.Absorb(set.CheckTrace(e.ID)); err != nil {
			return err
		}
	}
	return log.Err()
}

// copyRecords copies the chunks and the summaries.
func (st *Store) copyRecords(ctx context.Context, dir string) error {
	// The summaries are those of before, so that they cover no record that the copy will never
	// have: it hands out the same indices and IDs again.
	set, err := st.source.Summaries.Load()
	if err != nil {
		return err
	}
	defer set.Close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := set.CopyTo(dir); err != nil {
		return err
	}
	return st.chunks.Backup(ctx, dir)
}

func (st *Store) copyCrashFiles(to string) error {
	from := filepath.Join(st.Dir(), crashDir)
	files, err := os.ReadDir(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, file := range files {
		err := copyFile(filepath.Join(from, file.Name()), filepath.Join(to, file.Name()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	backup := filepath.Dir(to)
	return errors.Join(sys.SyncDir(to), sys.SyncDir(filepath.Dir(backup)))
}

// copyFile keeps the file's time, which is that of the crash.
func copyFile(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	stat, err := src.Stat()
	if err != nil || !stat.Mode().IsRegular() {
		return err
	}
	dst, err := sys.Access{}.Create(to, os.O_WRONLY)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, os.Chtimes(to, stat.ModTime(), stat.ModTime()), sys.Sync(dst), dst.Close())
}

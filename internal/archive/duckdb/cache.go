package duckdb

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/sys"
)

// A Cache keeps the copies of all stores. It has a folder for each store, and one for each run.
// Anything in it may be deleted at any time, so what fails to be kept or removed is no error.
type Cache struct {
	Dir      string // or "" for none
	MaxBytes int64
	Release  string // that reads it, since another may write rows differently
}

const (
	maxUnused = 7 * 24 * time.Hour

	storePrefix = "store-"
	runPrefix   = "run-"
	lockSuffix  = ".lock"
	originFile  = "origin" // has the path of a folder's store
	fileSuffix  = ".parquet"
)

func digest(values ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}

func (c Cache) folderOf(storeDir string) string {
	if resolved, err := filepath.EvalSymlinks(storeDir); err == nil {
		storeDir = resolved
	}
	return filepath.Join(c.Dir, storePrefix+digest(storeDir))
}

// A workFolder has the files of one run.
type workFolder struct {
	dir     string
	cached  bool // it is in the cache, and so files can be linked between them
	release func()
}

func (w *workFolder) path(elem ...string) string { return filepath.Join(w.dir, filepath.Join(elem...)) }

func (w *workFolder) remove() {
	_ = os.RemoveAll(w.dir)
	w.release()
}

// begin returns a new folder for a run. Without a cache that can be written, it is a temporary one.
func (c Cache) begin() (*workFolder, error) {
	if c.Dir != "" && os.MkdirAll(c.Dir, 0o700) == nil && os.Chmod(c.Dir, 0o700) == nil {
		dir := filepath.Join(c.Dir, runPrefix+strings.ToLower(rand.Text()[:12]))
		if release, _ := (sys.Access{}).Claim(dir + lockSuffix); release != nil {
			return &workFolder{dir, true, release}, os.Mkdir(dir, 0o700)
		}
	}
	dir, err := os.MkdirTemp("", "profstore-sql-")
	return &workFolder{dir, false, func() {}}, err
}

// trim removes what killed runs have left, the copies of stores that are gone, and then the files
// that were used longest ago.
func (c Cache) trim() {
	type file struct {
		path string
		fs.FileInfo
	}
	var files []file
	folders, _ := os.ReadDir(c.Dir)
	for _, folder := range folders {
		dir := filepath.Join(c.Dir, folder.Name())
		if strings.HasPrefix(folder.Name(), runPrefix) && !sys.IsClaimed(strings.TrimSuffix(dir, lockSuffix)+lockSuffix) && isSettled(folder) {
			_ = os.RemoveAll(dir)
		}
		if !strings.HasPrefix(folder.Name(), storePrefix) {
			continue
		}
		if origin, err := os.ReadFile(filepath.Join(dir, originFile)); err == nil && isGone(string(origin)) {
			_ = os.RemoveAll(dir)
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), fileSuffix) {
				files = append(files, file{filepath.Join(dir, entry.Name()), info})
			}
		}
	}
	slices.SortFunc(files, func(a, b file) int { return b.ModTime().Compare(a.ModTime()) })
	room := c.MaxBytes
	for _, f := range files {
		if room -= sys.DiskBytes(f.FileInfo); room < 0 || time.Since(f.ModTime()) > maxUnused {
			_ = os.Remove(f.path)
		}
	}
}

// isSettled is false for a lock file that is so new that its run may be about to lock it.
func isSettled(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return entry.IsDir() || err == nil && time.Since(info.ModTime()) > time.Minute
}

func isGone(storeDir string) bool {
	_, err := os.Stat(filepath.Join(storeDir, "chunks"))
	return errors.Is(err, fs.ErrNotExist)
}

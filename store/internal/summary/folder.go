package summary

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/internal/sys"
)

// Names inside a store.
const (
	FolderName   = "summaries"
	manifestName = "manifest"
	lockName     = "lock"
)

// patience is how long a writer waits for a neighbour's step before it takes the lock from it.
const patience = 3 * time.Second

// A file is named for the generation of the manifest that was to list it first.
var fileName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{10})-[A-Z2-7]{8}\.(sum|trace)$`) })

func generationOf(name string) uint64 {
	if !fileName().MatchString(name) {
		return 0
	}
	n, _ := strconv.ParseUint(name[:10], 10, 64)
	return n
}

// ErrOvertaken means that another process changed the summaries first, so nothing was published.
var ErrOvertaken = meta.ErrOvertaken

// A Folder is the summaries of the store in a directory.
type Folder struct {
	Store   string
	StoreID [16]byte

	held atomic.Int64 // the files that Sets keep open
}

func (f *Folder) path(name string) string { return filepath.Join(f.Store, FolderName, name) }

// Manifest reads the manifest. If there is none, it is the zero one. If it is lost, the error is
// a [chunkmgr.DamageError].
func (f *Folder) Manifest() (*Manifest, error) {
	b, err := os.ReadFile(f.path(manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		// The first manifest lists nothing, and comes before any file.
		if len(f.files()) == 0 {
			return &Manifest{}, nil
		}
		if b, err = os.ReadFile(f.path(manifestName)); errors.Is(err, fs.ErrNotExist) {
			return nil, &chunkmgr.DamageError{Path: f.path(manifestName), Cause: errors.New("the file is missing")}
		}
	}
	if err != nil {
		return nil, err
	}
	m, err := decodeManifest(b)
	if err != nil {
		return nil, &chunkmgr.DamageError{Path: f.path(manifestName), Cause: err}
	}
	return m, nil
}

// files lists the files of summaries, oldest first.
func (f *Folder) files() (names []string) {
	entries, _ := os.ReadDir(f.path(""))
	for _, e := range entries {
		if generationOf(e.Name()) != 0 {
			names = append(names, e.Name())
		}
	}
	return names
}

// Exists reports whether the store has ever had summaries.
func (f *Folder) Exists() bool {
	_, err := os.Stat(f.path(""))
	return !errors.Is(err, fs.ErrNotExist)
}

// Lock waits for the turn to change the summaries. It only saves work: Publish is safe without it.
func (f *Folder) Lock() (unlock func(), err error) {
	if err := f.create(); err != nil {
		return nil, err
	}
	return meta.Lock(f.path(lockName), meta.Access(f.Store), patience)
}

func (f *Folder) create() error {
	if f.Exists() {
		return nil
	}
	if err := meta.Access(f.Store).Mkdir(f.path("")); err != nil {
		return err
	}
	return sys.SyncDir(f.Store)
}

// A Draft is a file that has yet to be published.
type Draft struct {
	Entry
	Contents []byte
	isTrace  bool
}

// NewDraft encodes parts that belong to w.
func (f *Folder) NewDraft(w *Workspace, level Level, parts []*Part) (Draft, error) {
	contents, err := w.encode(f.StoreID, level, parts)
	return Draft{Entry: entryOf("", int64(len(contents)), level, parts), Contents: contents}, err
}

// Publish stores the drafts, and makes the manifest of s, as the caller has changed it, the
// store's. All of that happens at once or not at all, and only if nobody else has published since s was
// loaded. Then it deletes the files that no longer count. After an error, s must not be used.
// If there are drafts, makeRoom is called once their files have their sizes, and take no disk yet.
func (f *Folder) Publish(s *Set, drafts []Draft, makeRoom func() error) error {
	if s.Generation == 0 && len(drafts) > 0 {
		if err := f.Publish(s, nil, nil); err != nil {
			return err
		}
	}
	if err := f.create(); err != nil {
		return err
	}
	base, written := s.Generation, len(s.Entries)
	s.Generation++
	err := f.writeDrafts(s, drafts, makeRoom)
	if err == nil {
		err = meta.Swap(f.path(manifestName), meta.Access(f.Store), func() ([]byte, error) {
			now, err := f.Manifest()
			if stillLost := s.Lost != nil && errors.Is(err, chunkmgr.ErrDamaged); !stillLost && err != nil {
				return nil, err
			} else if !stillLost && (s.Lost != nil || now.Generation != base) {
				return nil, ErrOvertaken
			}
			return s.encode(), nil
		})
	}
	if err != nil {
		if now, readErr := f.Manifest(); readErr == nil { // it may have been renamed into place all the same
			f.removeUnlisted(now, s.Entries[written:])
		}
		return err
	}
	probe.Reached(probe.SummaryPublished)
	s.Lost = nil
	for _, name := range f.files() {
		// One of a later generation may be about to be published.
		if generationOf(name) <= s.Generation {
			f.removeUnlisted(s.Manifest, []Entry{{ID: name}})
		}
	}
	return s.open(f)
}

func (f *Folder) writeDrafts(s *Set, drafts []Draft, makeRoom func() error) error {
	if len(drafts) == 0 {
		return nil
	}
	for i := range drafts {
		d := &drafts[i]
		suffix := ".sum"
		if d.isTrace {
			suffix = traceSuffix
		}
		d.ID = fmt.Sprintf("%010d-%s%s", s.Generation, rand.Text()[:8], suffix)
		s.Entries = append(s.Entries, d.Entry)
		file, err := meta.Access(f.Store).Create(f.path(d.ID), os.O_WRONLY)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Truncate(d.Bytes), file.Close()); err != nil {
			return err
		}
	}
	if err := makeRoom(); err != nil {
		return err
	}
	for _, d := range drafts {
		if err := writeFile(f.path(d.ID), 0, d.Contents); errors.Is(err, fs.ErrNotExist) {
			return ErrOvertaken
		} else if err != nil {
			return err
		}
		probe.Reached(probe.SummaryWritten)
	}
	return sys.SyncDir(f.path(""))
}

func writeFile(path string, flags int, contents []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(contents)
	return errors.Join(err, sys.Sync(file), file.Close())
}

func (f *Folder) removeUnlisted(m *Manifest, files []Entry) {
	for _, file := range files {
		if !slices.ContainsFunc(m.Entries, func(e Entry) bool { return e.ID == file.ID }) {
			_ = os.Remove(f.path(file.ID)) // the next to publish tries again
		}
	}
}

// CopyTo copies the summaries into the store in dir, damage and all.
func (s *Set) CopyTo(dir string) error {
	if s.Generation == 0 {
		return nil
	}
	to := &Folder{Store: dir}
	if err := os.Mkdir(to.path(""), 0o700); err != nil {
		return err
	}
	for _, f := range s.Files {
		contents, err := f.read(extent{0, f.size})
		if errors.Is(err, chunkmgr.ErrDamaged) || f.size == 0 {
			continue // the copy's manifest then says what it lacks
		}
		if err == nil {
			err = writeFile(to.path(f.ID), os.O_CREATE, contents)
		}
		if err != nil {
			return err
		}
	}
	m, err := s.copyTraces(to)
	if err != nil {
		return err
	}
	return errors.Join(writeFile(to.path(manifestName), os.O_CREATE, m.encode()), sys.SyncDir(to.path("")), sys.SyncDir(dir))
}

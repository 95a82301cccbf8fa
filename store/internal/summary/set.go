package summary

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store/model"
)

// A Set is a store's summaries at one moment. Its files stay readable if they are deleted, as far
// as the process can spare open files.
type Set struct {
	*Manifest
	Files  []*File // one for each entry that is not among Traces
	Traces []Entry // of the kept traces
	// Sessions has the parts of each session, in order. A group is under its first member.
	Sessions map[model.SessionID][]*Part
	// Lost is set if the manifest could not be read, and was made anew from the files.
	Lost *chunkmgr.DamageError

	folder *Folder
	series seriesPool
	cache  *sectionCache
}

// Load reads the manifest, and the directory of each file. The caller must close the Set.
func (f *Folder) Load() (*Set, error) {
	s := &Set{folder: f, series: seriesPool{}, cache: &sectionCache{blobs: map[sectionOf][][]byte{}}}
	for {
		m, err := f.Manifest()
		if s.Lost, _ = errors.AsType[*chunkmgr.DamageError](err); s.Lost != nil {
			m, err = s.salvage(), nil
		}
		if err == nil {
			s.Manifest = m
			err = s.open(f)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
		// A file that is missing has most likely just been replaced.
		if s.Lost != nil || !slices.ContainsFunc(s.Files, func(f *File) bool { return errors.Is(f.unreadable, fs.ErrNotExist) }) || s.IsCurrent() {
			return s, nil //nolint:nilerr // the set says what is lost
		}
	}
}

// IsCurrent reports whether nobody has published since s was loaded.
func (s *Set) IsCurrent() bool {
	now, err := s.folder.Manifest()
	if err != nil {
		return s.Lost != nil
	}
	return s.Lost == nil && now.Generation == s.Generation
}

// open makes Files and Sessions agree with the manifest.
func (s *Set) open(folder *Folder) (err error) {
	before := map[string]*File{}
	for _, f := range s.Files {
		before[f.ID] = f
	}
	s.Files, s.Traces, s.Sessions = nil, nil, map[model.SessionID][]*Part{}
	for _, e := range s.Entries {
		if isTrace(e.ID) {
			s.Traces = append(s.Traces, e)
			continue
		}
		f := before[e.ID]
		if delete(before, e.ID); f == nil && err == nil {
			if f, err = s.openFile(e); f != nil && f.unreadable == nil {
				if other := e.check(entryOf(e.ID, f.size, f.Level, f.Parts)); other != nil {
					f.unreadable, f.Parts = f.damage(other), nil
				}
			}
		}
		if f == nil {
			continue
		}
		if f.Entry, s.Files = e, append(s.Files, f); !e.Damaged {
			for _, p := range f.Parts {
				s.Sessions[p.Session] = append(s.Sessions[p.Session], p)
			}
		}
	}
	for _, f := range before {
		f.close(folder)
	}
	for _, parts := range s.Sessions {
		slices.SortFunc(parts, compareParts)
	}
	return err
}

// openFile fails only if the fault is the process's. Otherwise the File says what is wrong with it.
func (s *Set) openFile(e Entry) (*File, error) {
	f := &File{Entry: e, Path: s.folder.path(e.ID), cache: s.cache}
	file, err := os.Open(f.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		f.unreadable = f.damage(errors.Unwrap(err))
		return f, nil
	} else if err != nil {
		return nil, err
	}
	stat, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f.contents, f.size = file, stat.Size()
	if f.size <= smallFile {
		if whole, err := io.ReadAll(file); err == nil {
			f.contents = bytes.NewReader(whole)
		}
	}
	f.unreadable = f.readDirectory(s.folder.StoreID, s.series)
	if f.contents == io.ReaderAt(file) {
		if s.folder.held.Add(1) <= sys.SpareFiles() {
			return f, nil
		}
		f.contents = nil
		s.folder.held.Add(-1)
	}
	return f, file.Close()
}

func (f *File) close(folder *Folder) {
	if file, open := f.contents.(*os.File); open {
		_ = file.Close()
		folder.held.Add(-1)
	}
}

// Close lets go of the files.
func (s *Set) Close() {
	for _, f := range s.Files {
		f.close(s.folder)
	}
	s.Files = nil
}

// salvage makes a manifest from the files. A file that was replaced, or never published, may be
// among them, so the newest come first and none may share a record with those before it.
func (s *Set) salvage() *Manifest {
	m, taken := &Manifest{}, map[model.SessionID][]*Part{}
	var all, grouped idset.Set
	repeats := func(p *Part) bool {
		overlaps := func(other *Part) bool { return p.After < other.Through && other.After < p.Through }
		return slices.ContainsFunc(taken[p.Session], overlaps) || grouped.Has(uint64(p.Session)) || p.Members.Meets(all)
	}
	for _, name := range slices.Backward(s.folder.files()) {
		if m.Generation = max(m.Generation, generationOf(name)); isTrace(name) {
			s.salvageTrace(m, name)
			continue
		}
		f, err := s.openFile(Entry{ID: name})
		if err != nil {
			continue
		}
		if f.Check() == nil && len(f.Parts) > 0 && !slices.ContainsFunc(f.Parts, repeats) {
			m.Entries = append(m.Entries, entryOf(name, f.size, f.Level, f.Parts))
			all.Union(m.Entries[len(m.Entries)-1].Sessions)
			for _, p := range f.Parts {
				taken[p.Session] = append(taken[p.Session], p)
				grouped.Union(p.Members)
			}
		}
		f.close(s.folder)
	}
	slices.Reverse(m.Entries)
	return m
}

// GroupOf returns the group that has a session as a member, or nil.
func (s *Set) GroupOf(id model.SessionID) *Part {
	for _, f := range s.Files {
		if i := slices.IndexFunc(f.Parts, func(p *Part) bool { return p.Members.Has(uint64(id)) }); i >= 0 && !f.Damaged {
			return f.Parts[i]
		}
	}
	return nil
}

// Remove takes a file out of the manifest, for the next Publish.
func (s *Set) Remove(f *File) {
	s.Entries = slices.DeleteFunc(s.Entries, func(e Entry) bool { return e.ID == f.ID })
}

// MarkDamaged takes a file out of use, at the next Publish, and leaves it in the folder.
func (s *Set) MarkDamaged(f *File) {
	s.Entries[slices.IndexFunc(s.Entries, func(e Entry) bool { return e.ID == f.ID })].Damaged = true
}

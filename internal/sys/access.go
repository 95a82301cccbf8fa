package sys

import (
	"errors"
	"io/fs"
	"os"
)

// Access says who may use a store's files. The zero Access keeps them private to whoever
// creates them, since profiles reveal code and data.
type Access struct {
	Shared bool // with the Group, which may read and write
	Group  int
	owner  int // matters only to root, whose files would shut the owner out
}

// AccessOf returns the Access that a folder has, for new files to follow.
func AccessOf(dir string) Access {
	stat, err := os.Stat(dir)
	if err != nil {
		return Access{}
	}
	owner, group, known := ownerOf(stat)
	return Access{Shared: known && stat.Mode()&0o070 == 0o070, Group: group, owner: owner}
}

// mode changes only what the owner and the group may do, since a store's folder may be
// there for other things too.
func (a Access) mode(before os.FileMode) os.FileMode {
	rights := os.FileMode(0o6)
	if before.IsDir() {
		rights = 0o7
	}
	mode := before&^0o070 | rights<<6
	if a.Shared {
		mode |= rights << 3
	}
	return mode
}

// Apply gives an open file or folder the Access, whatever the umask.
func (a Access) Apply(f *os.File) error {
	stat, err := f.Stat()
	if err != nil {
		return err
	}
	owner, group, known := ownerOf(stat)
	if !known {
		return nil
	}
	if a.owner != 0 && owner != a.owner && os.Geteuid() == 0 {
		_ = f.Chown(a.owner, -1) // root may have been stripped of the right
	}
	if a.Shared && group != a.Group {
		if err := f.Chown(-1, a.Group); err != nil {
			return err
		}
	}
	if mode := a.mode(stat.Mode()); stat.Mode() != mode {
		return f.Chmod(mode)
	}
	return nil
}

// applyToNew is Apply for what was created private, and so may be left as it is on a file
// system that has no modes.
func (a Access) applyToNew(f *os.File) error {
	if err := a.Apply(f); a.Shared {
		return err
	}
	return nil
}

// Create creates a file that must not exist yet.
func (a Access) Create(path string, flag int) (*os.File, error) {
	f, err := os.OpenFile(path, flag|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := a.applyToNew(f); err != nil {
		return nil, errors.Join(err, f.Close(), os.Remove(path))
	}
	return f, nil
}

// Open opens a file, and creates it if need be.
func (a Access) Open(path string, flag int) (*os.File, error) {
	flag &^= os.O_CREATE
	f, err := os.OpenFile(path, flag, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if f, err = a.Create(path, flag); errors.Is(err, fs.ErrExist) {
			return os.OpenFile(path, flag, 0)
		}
	}
	return f, err
}

// Mkdir creates a folder, unless it exists.
func (a Access) Mkdir(path string) error {
	if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(a.applyToNew(dir), dir.Close())
}

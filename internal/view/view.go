// Package view shows a store as a read-only file system, for the server and the mount alike:
//
//	sessions/ID/session.json
//	sessions/ID/KIND.pb.gz
//	sessions/ID/KIND+summaries.pb.gz, once some of the session is evicted
//	sessions/ID/firefox.json
//	sessions/ID/markers.jsonl
//
// A file is made when its size or its bytes are first asked for, and never changes while
// it is open. Listing a folder makes none.
package view

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/store"
)

// Sessions is the name of the one folder at the root.
const Sessions = "sessions"

// An FS is the view of one store. It is safe for concurrent use. Its files are each an
// io.Seeker and an io.ReaderAt.
type FS struct {
	// Warn, if it is set before the first use, is told of each file that lacks something.
	Warn func(name, text string)
	// Watch, if it is set likewise, gives the context for making each file, and may end it.
	Watch func(context.Context) (_ context.Context, done func())

	st            *store.Store
	firefoxEvents int // tests lower it
	created       time.Time
	listing       listing
	cache         *cache
}

// New returns the view of st.
func New(st *store.Store) *FS {
	return &FS{st: st, firefoxEvents: maxFirefoxEvents, created: time.Now(), listing: listing{st: st}, cache: newCache()}
}

// Refresh makes the next call see all that has been written so far. Without it, what is
// known of the sessions that were already there may be up to a second old.
func (v *FS) Refresh() { v.listing.expire() }

// Open opens a file or a folder.
func (v *FS) Open(name string) (fs.File, error) {
	n, err := v.find(name)
	if err == nil && n.file == nil {
		return &folder{view: v, node: n, stat: v.folderInfo(n)}, nil
	}
	var c *content
	if err == nil {
		c, err = v.cache.open(n, v.write)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return newFile(name, c), nil
}

// Stat describes a file or a folder.
func (v *FS) Stat(name string) (fs.FileInfo, error) {
	n, err := v.find(name)
	var stat fs.FileInfo
	if err == nil {
		stat, err = v.stat(n)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return stat, nil
}

// A node is what a path leads to.
type node struct {
	path    string
	session *store.SessionInfo // nil above the sessions' folders
	file    *sessionFile       // nil for a folder
}

func (v *FS) find(name string) (n node, err error) {
	if !fs.ValidPath(name) {
		return n, fs.ErrInvalid
	}
	if n.path = name; name == "." || name == Sessions {
		return n, nil
	}
	rest, below := strings.CutPrefix(name, Sessions+"/")
	if !below {
		return n, fs.ErrNotExist
	}
	id, base, isFile := strings.Cut(rest, "/")
	if n.session, err = v.listing.find(id); err != nil || !isFile {
		return n, err
	}
	files := filesOf(n.session)
	i := slices.IndexFunc(files, func(f sessionFile) bool { return f.name == base })
	if i < 0 {
		return n, fs.ErrNotExist
	}
	n.file = &files[i]
	return n, nil
}

func (v *FS) children(parent node) (nodes []node, err error) {
	switch {
	case parent.session != nil:
		for _, f := range filesOf(parent.session) {
			nodes = append(nodes, node{path.Join(parent.path, f.name), parent.session, &f})
		}
	case parent.path == Sessions:
		var all []store.SessionInfo
		all, err = v.listing.sessions(time.Now())
		for i := range all {
			nodes = append(nodes, node{path: path.Join(Sessions, all[i].ID.String()), session: &all[i]})
		}
	default:
		nodes = []node{{path: Sessions}}
	}
	return nodes, err
}

func (v *FS) stat(n node) (fs.FileInfo, error) {
	if n.file == nil {
		return v.folderInfo(n), nil
	}
	made, err := v.cache.stat(n, v.write)
	return made.info(n.path), err
}

func (v *FS) folderInfo(n node) info {
	stat := info{name: path.Base(n.path), mode: fs.ModeDir | 0o755, modTime: v.created}
	if n.session != nil {
		stat.modTime = n.session.End
	}
	return stat
}

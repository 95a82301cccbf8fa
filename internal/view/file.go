package view

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"
	"time"
)

type info struct {
	name    string
	size    int64
	mode    fs.FileMode
	modTime time.Time
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.modTime }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }

// A file is an open file.
type file struct {
	*io.SectionReader
	name    string
	content *content
	closed  atomic.Bool
}

func newFile(name string, c *content) *file {
	return &file{SectionReader: io.NewSectionReader(c, 0, c.size), name: name, content: c}
}

func (f *file) Stat() (fs.FileInfo, error) { return f.content.info(f.name), nil }

func (f *file) Close() error {
	if f.closed.Swap(true) {
		return &fs.PathError{Op: "close", Path: f.name, Err: fs.ErrClosed}
	}
	f.content.release()
	return nil
}

// A folder is an open folder. It lists what it held when it was first read.
type folder struct {
	view   *FS
	node   node
	stat   info
	listed bool
	unread []node
}

func (f *folder) Stat() (fs.FileInfo, error) { return f.stat, nil }
func (f *folder) Close() error               { return nil }

func (f *folder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.node.path, Err: errors.New("is a directory")}
}

func (f *folder) ReadDir(most int) (entries []fs.DirEntry, err error) {
	if !f.listed {
		if f.unread, err = f.view.children(f.node); err != nil {
			return nil, &fs.PathError{Op: "readdir", Path: f.node.path, Err: err}
		}
		f.listed = true
	}
	n := len(f.unread)
	if most > 0 {
		if n = min(n, most); n == 0 {
			return nil, io.EOF
		}
	}
	entries = slices.Grow(entries, n)
	for _, child := range f.unread[:n] {
		entries = append(entries, entry{f.view, child})
	}
	f.unread = f.unread[n:]
	return entries, nil
}

// An entry puts off making its file until Info is called.
type entry struct {
	view *FS
	node node
}

func (e entry) Name() string               { return path.Base(e.node.path) }
func (e entry) IsDir() bool                { return e.node.file == nil }
func (e entry) Info() (fs.FileInfo, error) { return e.view.Stat(e.node.path) }

func (e entry) Type() fs.FileMode {
	if e.IsDir() {
		return fs.ModeDir
	}
	return 0
}

//go:build linux || darwin

package mount

import (
	"context"
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	gofs "github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/internal/view"
)

// No operation of this package heeds its context. The kernel cancels that on any signal to the
// caller, and a Go program that is being profiled gets a hundred a second.

// A tree is what the nodes of the view share.
type tree struct {
	files       *view.FS
	log         func(format string, args ...any)
	generations atomic.Uint64
}

// errno logs what a number cannot say.
func (t *tree) errno(err error) syscall.Errno {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrInvalid):
		return syscall.ENOENT
	}
	t.log("%s", term.Clean(err.Error()))
	return syscall.EIO
}

// inodeNumber is the same for a path each time, since cp refuses a file whose number changes
// between its stat and its open. It stays clear of the numbers that go-fuse hands out.
func inodeNumber(path string) uint64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, path)
	return h.Sum64()>>2 | 1<<62
}

func describe(attr *fuse.Attr, mode fs.FileMode, size int64, modTime time.Time) {
	attr.Mode, attr.Size, attr.Nlink = uint32(mode.Perm()), uint64(size), 1
	attr.SetTimes(&modTime, &modTime, &modTime)
}

// A viewNode is a path of the view.
type viewNode struct {
	readOnly
	*tree
	path string
}

func (n *viewNode) Getattr(_ context.Context, _ gofs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	stat, err := n.files.Stat(n.path)
	if err == nil {
		describe(&out.Attr, stat.Mode(), stat.Size(), stat.ModTime())
	}
	return n.errno(err)
}

type viewFolder struct{ viewNode }

// folderTimeout is how long the kernel may remember a folder.
const folderTimeout = time.Second

func (n *viewFolder) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*gofs.Inode, syscall.Errno) {
	child := path.Join(n.path, name)
	stat, err := n.files.Stat(child)
	if err != nil {
		return nil, n.errno(err)
	}
	describe(&out.Attr, stat.Mode(), stat.Size(), stat.ModTime())
	id := gofs.StableAttr{Ino: inodeNumber(child)}
	if stat.IsDir() {
		id.Mode = syscall.S_IFDIR
		out.SetEntryTimeout(folderTimeout)
		out.SetAttrTimeout(folderTimeout)
		return n.NewInode(ctx, &viewFolder{viewNode{tree: n.tree, path: child}}, id), 0
	}
	id.Gen = n.generations.Add(1)
	return n.NewInode(ctx, &viewFile{viewNode: viewNode{tree: n.tree, path: child}, toldSize: stat.Size()}, id), 0
}

func (n *viewFolder) Readdir(context.Context) (gofs.DirStream, syscall.Errno) {
	list, err := n.list()
	return gofs.NewListDirStream(list), n.errno(err)
}

func (n *viewFolder) list() ([]fuse.DirEntry, error) {
	entries, err := fs.ReadDir(n.files, n.path)
	list := make([]fuse.DirEntry, len(entries))
	for i, e := range entries {
		list[i] = fuse.DirEntry{Name: e.Name(), Ino: inodeNumber(path.Join(n.path, e.Name())), Mode: syscall.S_IFREG}
		if e.IsDir() {
			list[i].Mode = syscall.S_IFDIR
		}
	}
	return list, err
}

// The rootFolder is the view's, with the inbox beside what it has.
type rootFolder struct {
	viewFolder
	inbox *inbox // may be nil
}

func (n *rootFolder) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*gofs.Inode, syscall.Errno) {
	if name != inboxName || n.inbox == nil {
		return n.viewFolder.Lookup(ctx, name, out)
	}
	describe(&out.Attr, folderMode, 0, n.inbox.created)
	return n.NewPersistentInode(ctx, &n.inbox.top, gofs.StableAttr{Mode: syscall.S_IFDIR, Ino: inodeNumber(name)}), 0
}

func (n *rootFolder) Readdir(context.Context) (gofs.DirStream, syscall.Errno) {
	list, err := n.list()
	if n.inbox != nil {
		list = append(list, fuse.DirEntry{Name: inboxName, Ino: inodeNumber(inboxName), Mode: syscall.S_IFDIR})
	}
	return gofs.NewListDirStream(list), n.errno(err)
}

// A viewFile is one look-up of a file. Each gets an inode of its own in the kernel, and so a
// size and a page cache of its own, which later contents of a live session cannot get into.
type viewFile struct {
	viewNode
	toldSize int64

	mu    sync.Mutex // guards the rest
	file  fs.File    // while it is open
	opens int
}

func (n *viewFile) Open(_ context.Context, flags uint32) (gofs.FileHandle, uint32, syscall.Errno) {
	if flags&syscall.O_ACCMODE != syscall.O_RDONLY || flags&syscall.O_TRUNC != 0 {
		return nil, 0, syscall.EROFS
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.file == nil {
		file, err := n.files.Open(n.path)
		if err != nil {
			return nil, 0, n.errno(err)
		}
		n.file = file
	}
	n.opens++
	var how uint32
	if stat, _ := n.file.Stat(); stat.Size() != n.toldSize { // the page cache would cut it off there
		how = fuse.FOPEN_DIRECT_IO
	}
	return n.file, how, 0
}

func (n *viewFile) Getattr(ctx context.Context, f gofs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.file == nil {
		return n.viewNode.Getattr(ctx, f, out)
	}
	stat, _ := n.file.Stat()
	describe(&out.Attr, stat.Mode(), stat.Size(), stat.ModTime())
	return 0
}

func (n *viewFile) Read(_ context.Context, f gofs.FileHandle, dest []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	result, err := readAt(f.(io.ReaderAt), dest, offset)
	return result, n.errno(err)
}

func readAt(r io.ReaderAt, dest []byte, offset int64) (fuse.ReadResult, error) {
	read, err := r.ReadAt(dest, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return fuse.ReadResultData(dest[:read]), err
}

func (n *viewFile) Release(context.Context, gofs.FileHandle) syscall.Errno {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.opens--; n.opens == 0 {
		_ = n.file.Close() // it was only read
		n.file = nil
	}
	return 0
}

//go:build linux || darwin

package mount

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	gofs "github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/profstore/profstore/internal/term"
)

const folderMode = fs.ModeDir | 0o755

// An inboxNode is any folder of the inbox.
type inboxNode struct {
	node
	box *inbox
}

func (n *inboxNode) Getattr(_ context.Context, _ gofs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	describe(&out.Attr, folderMode, 0, n.box.created)
	return 0
}

// Setattr accepts what `cp -a` and rsync do to a folder, and keeps none of it.
func (n *inboxNode) Setattr(ctx context.Context, f gofs.FileHandle, _ *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	return n.Getattr(ctx, f, out)
}

func (n *inboxNode) Rmdir(_ context.Context, name string) syscall.Errno {
	child := n.GetChild(name)
	if child == nil {
		return syscall.ENOENT
	}
	if len(child.Children()) > 0 {
		return syscall.ENOTEMPTY
	}
	n.box.remove(child.Operations().(entry), 0)
	child.ForgetPersistent()
	return 0
}

// list gives the children that keep accepts, in an order that holds still between calls.
func (n *inboxNode) list(keep func(*gofs.Inode) bool) gofs.DirStream {
	var list []fuse.DirEntry
	children := n.Children()
	for _, name := range slices.Sorted(maps.Keys(children)) {
		if child := children[name]; keep(child) {
			list = append(list, fuse.DirEntry{Name: name, Mode: child.Mode(), Ino: child.StableAttr().Ino})
		}
	}
	return gofs.NewListDirStream(list)
}

// The topFolder is inbox/ itself. It has a folder for every name, so that a program can be
// given a path in it without a mkdir first. It lists those that were made or hold something.
type topFolder struct{ inboxNode }

func (n *topFolder) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*gofs.Inode, syscall.Errno) {
	describe(&out.Attr, folderMode, 0, n.box.created)
	if known := n.GetChild(name); known != nil {
		return known, 0
	}
	// git must find no .git here, and mkdir fails for a folder that its look-up finds.
	if caller, _ := fuse.FromContext(ctx); isHidden(name) || isInMkdir(caller.Pid) {
		return nil, syscall.ENOENT
	}
	child := &inboxFolder{inboxNode: inboxNode{box: n.box}, place: place{session: name}}
	return n.NewInode(ctx, child, gofs.StableAttr{Mode: syscall.S_IFDIR, Ino: inodeNumber(path.Join(inboxName, name))}), 0
}

func (n *topFolder) Readdir(context.Context) (gofs.DirStream, syscall.Errno) {
	return n.list(func(child *gofs.Inode) bool {
		return child.Operations().(*inboxFolder).made || len(child.Children()) > 0
	}), 0
}

func (n *topFolder) Mkdir(ctx context.Context, name string, _ uint32, out *fuse.EntryOut) (*gofs.Inode, syscall.Errno) {
	if isHidden(name) {
		return nil, syscall.EPERM
	}
	return n.makeFolder(ctx, place{session: name}, out)
}

// Create is reached only by a hidden name, as that of rsync's temporary file.
func (n *topFolder) Create(_ context.Context, name string, _, _ uint32, _ *fuse.EntryOut) (*gofs.Inode, gofs.FileHandle, uint32, syscall.Errno) {
	n.box.log("%s/%s: write files into %[1]s/NAME/, where NAME is the session's", inboxName, term.Clean(name))
	return nil, nil, 0, syscall.EPERM
}

// A place is a path in the inbox.
type place struct {
	session string // the name of the folder at the top
	below   string
}

func (p place) join(name string) place { return place{p.session, path.Join(p.below, name)} }
func (p place) String() string         { return term.Clean(path.Join(inboxName, p.session, p.below)) }

// hidden reports whether a file there is not yet meant to be seen.
func (p place) hidden() bool { return slices.ContainsFunc(strings.Split(p.below, "/"), isHidden) }

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// An inboxFolder is inbox/NAME/, or one below it.
type inboxFolder struct {
	inboxNode
	place place
	made  bool // by mkdir, and not by a look-up
}

func (n *inboxFolder) Readdir(context.Context) (gofs.DirStream, syscall.Errno) {
	return n.list(func(*gofs.Inode) bool { return true }), 0
}

func (n *inboxFolder) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*gofs.Inode, gofs.FileHandle, uint32, syscall.Errno) {
	at := n.place.join(name)
	u, err := newUpload(n.box, at, fs.FileMode(mode))
	if err != nil {
		n.box.log("%v: %v", at, err)
		return nil, nil, 0, syscall.EIO
	}
	child := n.NewPersistentInode(ctx, u, gofs.StableAttr{})
	h, _, _ := u.Open(ctx, flags) // first, so that it cannot be evicted
	if !n.box.add(u) {
		u.abandon()
		return nil, nil, 0, n.full(at)
	}
	describe(&out.Attr, u.mode, 0, u.modTime)
	return child, h, 0, 0
}

func (n *inboxFolder) Mkdir(ctx context.Context, name string, _ uint32, out *fuse.EntryOut) (*gofs.Inode, syscall.Errno) {
	return n.makeFolder(ctx, n.place.join(name), out)
}

func (n *inboxNode) makeFolder(ctx context.Context, at place, out *fuse.EntryOut) (*gofs.Inode, syscall.Errno) {
	folder := &inboxFolder{inboxNode: inboxNode{box: n.box}, place: at, made: true}
	child := n.NewPersistentInode(ctx, folder, gofs.StableAttr{Mode: syscall.S_IFDIR})
	if !n.box.add(folder) {
		return nil, n.full(at)
	}
	describe(&out.Attr, folderMode, 0, n.box.created)
	return child, 0
}

func (n *inboxNode) full(at place) syscall.Errno {
	n.box.log("%v: the inbox has its limit of %s files and folders, all of them open or hidden", at, term.Number(maxEntries))
	return syscall.ENOSPC
}

func (n *inboxFolder) Unlink(_ context.Context, name string) syscall.Errno {
	u := n.upload(name)
	if u == nil {
		return syscall.ENOENT
	}
	u.unlink()
	return 0
}

func (n *inboxFolder) upload(name string) (u *upload) {
	if child := n.GetChild(name); child != nil {
		u, _ = child.Operations().(*upload)
	}
	return u
}

func (n *inboxFolder) Rename(_ context.Context, name string, newParent gofs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	to, inInbox := newParent.(*inboxFolder)
	u := n.upload(name)
	switch {
	case !inInbox:
		return syscall.EROFS
	case flags&gofs.RENAME_EXCHANGE != 0:
		return syscall.EINVAL
	case u == nil: // a folder, which mv then copies file by file
		return syscall.EXDEV
	}
	if errno := u.move(to.place.join(newName)); errno != 0 {
		return errno
	}
	if replaced := to.upload(newName); replaced != nil && replaced != u {
		replaced.unlink()
	}
	return 0
}

func (n *inboxFolder) evict() (freed int64, evicted bool) {
	return 0, len(n.Children()) == 0 && n.leaveTree()
}

// leaveTree takes a node out of its folder. That fails for one that is still being made.
func (n *node) leaveTree() bool {
	name, parent := n.Parent()
	if parent != nil {
		n.ForgetPersistent()
		parent.RmChild(name)
	}
	return parent != nil
}

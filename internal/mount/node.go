//go:build linux || darwin

package mount

import (
	"context"
	"syscall"

	gofs "github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// A node has what all of the mount's have in common.
type node struct{ gofs.Inode }

// Statfs gives the inbox's room, since some programs will not write to a disk of no size.
func (*node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	const blockSize, blocks = 4096, maxHeldBytes / 4096
	*out = fuse.StatfsOut{Bsize: blockSize, Frsize: blockSize, Blocks: blocks, Bfree: blocks, Bavail: blocks, NameLen: 255}
	return 0
}

// Fsync has nothing to do: an import is synced before its close returns.
func (*node) Fsync(context.Context, gofs.FileHandle, uint32) syscall.Errno { return 0 }

// A readOnly node refuses every change. Left alone, go-fuse would say that it had removed a file.
type readOnly struct{ node }

func (*readOnly) Access(_ context.Context, mask uint32) syscall.Errno {
	if mask&unix.W_OK != 0 {
		return syscall.EROFS
	}
	return 0
}

func (*readOnly) Unlink(context.Context, string) syscall.Errno { return syscall.EROFS }
func (*readOnly) Rmdir(context.Context, string) syscall.Errno  { return syscall.EROFS }

func (*readOnly) Mkdir(context.Context, string, uint32, *fuse.EntryOut) (*gofs.Inode, syscall.Errno) {
	return nil, syscall.EROFS
}

func (*readOnly) Rename(context.Context, string, gofs.InodeEmbedder, string, uint32) syscall.Errno {
	return syscall.EROFS
}

func (*readOnly) Setattr(context.Context, gofs.FileHandle, *fuse.SetAttrIn, *fuse.AttrOut) syscall.Errno {
	return syscall.EROFS
}

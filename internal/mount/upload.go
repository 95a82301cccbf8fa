//go:build linux || darwin

package mount

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	gofs "github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/internal/term"
)

// An upload is a file in the inbox. Its bytes are in a temporary file.
type upload struct {
	node
	box *inbox

	mu       sync.Mutex // guards the rest, and is held during an import
	place    place
	data     *os.File // nil once the upload is gone
	size     int64
	mode     fs.FileMode
	modTime  time.Time
	opens    int
	unlinked bool
	progress
}

// emptyFile fails no close, since that may not be the end of it: Java, for one, makes and closes
// its file before it starts to record. A rename from a hidden name does say that a file is done.
const emptyFile = "not stored: the file is empty"

// A handle is one open of an upload. The descriptors that dup and fork make of it share it.
type handle struct{ wrote bool }

func newUpload(box *inbox, at place, mode fs.FileMode) (*upload, error) {
	data, err := os.CreateTemp("", "profstore-inbox-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(data.Name()); err != nil {
		return nil, errors.Join(err, data.Close())
	}
	return &upload{box: box, place: at, data: data, mode: mode, modTime: time.Now()}, nil
}

func (u *upload) logf(format string, args ...any) {
	u.box.log("%v: %s", u.place, term.Clean(fmt.Sprintf(format, args...)))
}

func (u *upload) Open(context.Context, uint32) (gofs.FileHandle, uint32, syscall.Errno) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.data == nil {
		return nil, 0, syscall.ESTALE // the kernel then looks the name up again
	}
	u.opens++
	return &handle{}, 0, 0
}

func (u *upload) Getattr(_ context.Context, _ gofs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	u.mu.Lock()
	defer u.mu.Unlock()
	describe(&out.Attr, u.mode, u.size, u.modTime)
	return 0
}

func (u *upload) Setattr(_ context.Context, f gofs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	u.mu.Lock()
	defer u.mu.Unlock()
	if size, set := in.GetSize(); set && int64(size) != u.size {
		h, _ := f.(*handle)
		truncate := func() error { return u.data.Truncate(int64(size)) }
		if errno := u.change(h, min(int64(size), u.size), int64(size), truncate); errno != 0 {
			return errno
		}
	}
	if size, set := in.GetSize(); set && size == 0 {
		u.gap = 0
	}
	if mode, set := in.GetMode(); set {
		u.mode = fs.FileMode(mode)
	}
	if modTime, set := in.GetMTime(); set {
		u.modTime = modTime
	}
	describe(&out.Attr, u.mode, u.size, u.modTime)
	return 0
}

func (u *upload) Read(_ context.Context, _ gofs.FileHandle, dest []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	u.mu.Lock()
	defer u.mu.Unlock()
	result, err := readAt(u.data, dest, offset)
	if err != nil {
		return nil, syscall.EIO
	}
	return result, 0
}

func (u *upload) Write(_ context.Context, f gofs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	u.mu.Lock()
	defer u.mu.Unlock()
	errno := u.change(f.(*handle), offset, max(u.size, offset+int64(len(data))), func() error {
		_, err := u.data.WriteAt(data, offset)
		return err
	})
	if errno != 0 {
		return 0, errno
	}
	return uint32(len(data)), 0
}

// change has apply change the bytes from an offset on, which leaves the file with a size.
func (u *upload) change(h *handle, from, size int64, apply func() error) syscall.Errno {
	if u.data == nil {
		return syscall.EIO
	}
	if errno := u.noteChange(h, from); errno != 0 {
		return errno
	}
	if size > importer.MaxFileBytes {
		return u.noteGap(syscall.EFBIG, "the file is larger than the limit of "+term.Bytes(int64(importer.MaxFileBytes)))
	}
	if !u.box.resize(size - u.size) {
		return u.noteGap(syscall.ENOSPC, "the inbox holds its limit of "+term.Bytes(int64(maxHeldBytes))+" in files that are open or hidden")
	}
	u.size, u.modTime = size, time.Now()
	if err := apply(); err != nil {
		return u.noteGap(gofs.ToErrno(err), err.Error())
	}
	return 0
}

// Flush is each close of a descriptor, and the only one whose error the writer gets.
func (u *upload) Flush(_ context.Context, f gofs.FileHandle) syscall.Errno {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !f.(*handle).wrote {
		return 0
	}
	if u.writing = false; u.rereadEnough() {
		return u.gap
	}
	return u.importIfDue()
}

// Release comes some time after the last close of a handle.
func (u *upload) Release(context.Context, gofs.FileHandle) syscall.Errno {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.opens--; u.opens > 0 || u.data == nil {
		return 0
	}
	u.writing = false
	_ = u.importIfDue()
	if u.unlinked {
		u.box.remove(u, u.discard())
	} else if u.size == 0 && u.gap == 0 && !u.place.hidden() {
		u.logf(emptyFile)
	}
	return 0
}

// move imports a hidden file that gets its real name, and stays where it is if that fails.
func (u *upload) move(to place) (errno syscall.Errno) {
	u.mu.Lock()
	defer u.mu.Unlock()
	from := u.place
	if u.session != 0 && to.session != from.session {
		return syscall.EXDEV // a session keeps its name, so mv must make a copy
	}
	if u.place = to; u.writing {
		return 0
	}
	if errno = u.importIfDue(); errno == 0 && u.size == 0 && from.hidden() && !to.hidden() {
		u.logf(emptyFile)
		errno = syscall.EINVAL
	}
	if errno != 0 {
		u.place = from
	}
	return errno
}

// unlink leaves the file's session alone.
func (u *upload) unlink() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.writing {
		_ = u.importIfDue() // in case it is closed, and not yet released
	}
	if u.unlinked = true; u.opens == 0 {
		u.box.remove(u, u.discard())
	}
	u.ForgetPersistent()
}

func (u *upload) evict() (freed int64, evicted bool) {
	if !u.mu.TryLock() {
		return 0, false
	}
	defer u.mu.Unlock()
	if u.opens > 0 || u.pending() || !u.leaveTree() {
		return 0, false
	}
	return u.discard(), true
}

// abandon ends the upload with the mount. A close that still comes must not succeed for bytes that are lost.
func (u *upload) abandon() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.writing {
		_ = u.importIfDue()
	}
	switch {
	case !u.pending():
	case u.place.hidden():
		_ = u.noteGap(syscall.EIO, "it never got a name that is not hidden")
	default:
		_ = u.noteGap(syscall.EIO, "it was still being written")
	}
	u.discard()
}

// discard drops the bytes, and returns how many there were.
func (u *upload) discard() (freed int64) {
	if u.data != nil {
		_ = u.data.Close() // it has no name, so nothing can be lost
	}
	freed, u.data, u.size = u.size, nil, 0
	return freed
}

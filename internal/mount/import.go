//go:build linux || darwin

package mount

import (
	"context"
	"errors"
	"io"
	"syscall"

	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/store"
)

// A file system is told of every close, and not which is the last: a shell closes a copy of the
// descriptor before anything is written, and each command of a block closes its own. So every
// close that follows a change imports the file, and the session replaces that of the close
// before. These bound what that may cost.
const (
	maxRereads     = 32
	maxRereadBytes = 256 << 20
)

// progress is how far an upload is on its way into the store.
type progress struct {
	changed bool          // since the last import was tried
	writing bool          // changed since the last close
	writer  *handle       // that made the last change
	gap     syscall.Errno // of a write that failed
	outcome syscall.Errno // of the last import

	session store.SessionID // that holds the file, or its start
	covered int64           // the bytes that session holds, or else those last tried

	reads     int
	readBytes int64
}

func (p *progress) rereadEnough() bool {
	return p.reads >= maxRereads || p.readBytes >= maxRereadBytes
}

// pending reports whether the upload has bytes that are still to be imported.
func (u *upload) pending() bool { return u.changed && u.size > 0 && u.gap == 0 && !u.unlinked }

// noteChange comes before a change from an offset on. h is nil for truncate(2).
func (u *upload) noteChange(h *handle, from int64) syscall.Errno {
	switch reopened := h == nil || h != u.writer; {
	case reopened && from < u.covered: // a new file by the same name
		u.progress = progress{gap: u.gap}
	case reopened && u.session != 0 && u.rereadEnough():
		u.logf("it has been appended to too often, and is imported whole each time; write a new file")
		return syscall.EPERM
	}
	if u.changed, u.writing, u.writer = true, h != nil, h; h != nil {
		h.wrote = true
	}
	return 0
}

// noteGap keeps a file that lacks a part from being imported, since the rest might pass.
func (u *upload) noteGap(errno syscall.Errno, why string) syscall.Errno {
	if u.gap == 0 {
		u.gap = errno
		u.logf("not stored: %s", why)
	}
	return errno
}

// importIfDue imports the file if that is due, and returns how the file as it is now has fared.
func (u *upload) importIfDue() syscall.Errno {
	switch {
	case u.gap != 0 || u.size == 0 || u.unlinked || u.place.hidden():
		return u.gap
	case u.changed:
		u.changed, u.reads, u.readBytes = false, u.reads+1, u.readBytes+u.size
		u.outcome = u.store()
	}
	return u.outcome
}

func (u *upload) store() syscall.Errno {
	u.box.imports <- struct{}{}
	defer func() { <-u.box.imports }()
	defer u.box.files.Refresh()

	file, opts := io.NewSectionReader(u.data, 0, u.size), importer.Options{Name: u.place.session, Time: u.modTime}
	result, err := importer.Into(context.Background(), u.box.st, u.place.below, file, opts)
	if err != nil {
		u.prune(result.Session) // the lines before the bad one, which a second try would count again
		return u.refuse(err)
	}
	for _, w := range result.Warnings {
		u.logf("%s", w.Text)
	}
	switch {
	case result.Continues != 0: // which may be u.session, and then must stay
		u.logf("stored as session %v; it continues session %v, so cumulative values count only their growth since", result.Session, result.Continues)
	case u.session != 0:
		u.logf("stored as session %v, in place of session %v", result.Session, u.session)
	default:
		u.logf("stored as session %v", result.Session)
	}
	if u.session != result.Continues {
		u.prune(u.session)
	}
	u.session, u.covered = result.Session, u.size
	return 0
}

// refuse logs why an import failed, and returns the nearest thing that the writer can be told.
func (u *upload) refuse(err error) syscall.Errno {
	errno := syscall.EIO
	if bad, isBad := errors.AsType[importer.FileError](err); isBad {
		errno, err = syscall.EINVAL, bad.Err
	}
	if errors.Is(err, store.ErrFull) || errors.Is(err, syscall.ENOSPC) {
		errno = syscall.ENOSPC
	}
	if u.session == 0 {
		u.covered = u.size
		u.logf("not stored: %v", err)
	} else {
		u.logf("session %v keeps the file as it was, and the change is not stored: %v", u.session, err)
	}
	return errno
}

func (u *upload) prune(id store.SessionID) {
	if id == 0 {
		return
	}
	if _, _, err := u.box.st.PruneSessions(context.Background(), id); err != nil && !errors.Is(err, store.ErrNoSession) {
		u.logf("session %v holds a part of it, and stays: %v", id, err)
	}
}

package meta

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/profstore/profstore/internal/wire"
)

// IsLost reports whether an error from Read means that the file is gone or garbled, if
// the folder is a store at all.
func IsLost(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrDamaged) || errors.Is(err, ErrForeign) || errors.Is(err, syscall.EIO)
}

// ReadCopy returns the copy of the state that the lock file holds, or nil. The copy is
// never synced, so it may lack the latest updates.
func ReadCopy(dir string) *State {
	b, _ := os.ReadFile(filepath.Join(dir, LockName))
	d := wire.NewDecoder(b)
	s, _ := decode(d.Bytes())
	return s
}

// keepCopy writes an encoded state over the ballast, where it takes no more space.
func (t turn) keepCopy(state []byte) {
	var e wire.Encoder
	e.Bytes(state)
	_, _ = t.file.WriteAt(e, 0)
}

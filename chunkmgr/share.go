package chunkmgr

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/sys"
)

// Share lets the group with the given ID read and write the store: its directory, the
// files that it has, and those that any process makes later. A negative ID makes it
// private again.
func (m *Manager) Share(group int) error {
	switch {
	case m.opts.ReadOnly:
		return ErrReadOnly
	case runtime.GOOS == "windows":
		return fmt.Errorf("share with a group: %w on Windows", errors.ErrUnsupported)
	}
	root, err := os.OpenRoot(m.dir) // so that no link leads the change out of the store
	if err != nil {
		return err
	}
	defer root.Close()
	access := sys.Access{Shared: group >= 0, Group: group}
	apply := func(name string) error {
		f, err := root.Open(name)
		if err == nil {
			err = errors.Join(access.Apply(f), f.Close())
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	// New files follow the folder of the chunks, so it goes first.
	for _, name := range append([]string{chunksDir, meta.Name, meta.LockName}, m.opts.Companions...) {
		if err := apply(name); err != nil {
			return err
		}
		inside, _ := fs.ReadDir(root.FS(), name)
		for _, entry := range inside {
			if name != chunksDir || numberOf(entry.Name()) != 0 {
				if err := apply(path.Join(name, entry.Name())); err != nil {
					return err
				}
			}
		}
	}
	return apply(".")
}

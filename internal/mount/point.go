//go:build linux || darwin

package mount

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/moby/sys/mountinfo"
)

// preparePoint returns the real path of a mount point that is safe to use, which may not exist
// yet. It clears away a mount of ours whose process has died.
func preparePoint(opts *Options) (string, error) {
	if opts.Dir == "" {
		return "", errors.New("the mount point's path is empty")
	}
	dir, storeDir := resolve(opts.Dir), resolve(opts.StoreDir)
	// Reading the store, or a temporary file, through the mount would wait for itself.
	switch {
	case within(dir, storeDir):
		return "", fmt.Errorf("the mount point %s is inside the store; choose a folder outside %s", dir, storeDir)
	case within(storeDir, dir):
		return "", fmt.Errorf("a mount on %s would hide the store %s; choose another folder", dir, storeDir)
	case within(resolve(os.TempDir()), dir):
		return "", fmt.Errorf("a mount on %s would hide the folder for temporary files; choose another folder", dir)
	}

	dead := isDead(syscall.Statfs(dir, &syscall.Statfs_t{})) // which the kernel never answers from a cache
	switch ours := isOurs(dir); {
	case dead && ours:
		if err := detach(dir); err != nil {
			return "", fmt.Errorf("%s has a mount whose process has died, and it will not go: %w", dir, err)
		}
		opts.Log("cleared away a mount on %s whose process had died", dir)
	case dead:
		return "", fmt.Errorf("%s has a mount of another program, which has died; remove it with: %s %s", dir, unmountCommand, dir)
	case ours:
		return "", fmt.Errorf("%s is mounted already; stop that profstore, or run: %s %s", dir, unmountCommand, dir)
	}
	return dir, checkEmpty(dir)
}

func isDead(err error) bool {
	return errors.Is(err, syscall.ENOTCONN) || errors.Is(err, syscall.ECONNABORTED) || errors.Is(err, syscall.ENXIO)
}

// isOurs reports whether the topmost mount on dir is a store's.
func isOurs(dir string) bool {
	mounts, _ := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return m.Mountpoint != dir, false })
	return len(mounts) > 0 && mounts[len(mounts)-1].Source == source
}

func checkEmpty(dir string) error {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("the mount point: %w", err)
	}
	defer f.Close()
	if _, err = f.Readdirnames(1); err == nil {
		return fmt.Errorf("%s is not empty, and a mount would hide its files; choose an empty or a new folder", dir)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// resolve makes a path absolute, and follows its links as far as it can be followed.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	path = filepath.Join(resolve(parent), filepath.Base(path))
	if target, failed := errors.AsType[*fs.PathError](err); failed && isDead(err) {
		if _, err := os.Readlink(path); err == nil { // a link to a dead mount
			return target.Path
		}
	}
	return path
}

// within reports whether path is dir or lies below it.
func within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

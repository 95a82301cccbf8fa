package archive

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/profstore/profstore/internal/sys"
)

const (
	lockPatience = 10 * time.Second
	lockPoll     = 5 * time.Millisecond
)

// A folder is a Destination on a file system.
type folder string

func (f folder) String() string { return string(f) }

func (f folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

func (f folder) Get(_ context.Context, key string) ([]byte, string, error) {
	data, err := os.ReadFile(f.path(key))
	if err != nil {
		return nil, "", err
	}
	return data, tagOf(data), nil
}

func tagOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (f folder) Put(ctx context.Context, key string, data []byte) error {
	return f.locked(ctx, func() error { return f.replace(key, data) })
}

func (f folder) Swap(ctx context.Context, key, tag string, data []byte) (string, error) {
	return tagOf(data), f.locked(ctx, func() error {
		_, current, err := f.Get(ctx, key)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if current != tag {
			return fmt.Errorf("%s: %w", f.path(key), errChanged)
		}
		return f.replace(key, data)
	})
}

// locked runs write while no other archiver writes to the folder.
func (f folder) locked(ctx context.Context, write func() error) error {
	if err := makeDir(f.path(journalDir)); err != nil {
		return err
	}
	lock, err := os.OpenFile(f.path(journalDir+"/lock"), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer lock.Close()
	for start := time.Now(); ; {
		held, err := sys.TryLock(lock, sys.Exclusive)
		switch {
		case err != nil:
			return err
		case held:
			return errors.Join(write(), sys.Unlock(lock))
		case time.Since(start) > lockPatience:
			return fmt.Errorf("%w: another archiver keeps %s locked", errUnavailable, lock.Name())
		case sys.Sleep(ctx, lockPoll) != nil:
			return ctx.Err()
		}
	}
}

// replace writes a temporary file where no engine looks, and renames it. That file always has the
// same name, so the next write removes what a kill has left.
func (f folder) replace(key string, data []byte) error {
	path, temporary := f.path(key), f.path(journalDir+"/draft")
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	_ = os.Remove(temporary) // else creating it fails
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, sys.Sync(file), file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // the disk may be full
		return err
	}
	return sys.SyncDir(filepath.Dir(path))
}

// makeDir is os.MkdirAll with names that survive power loss.
func makeDir(path string) error {
	err := os.Mkdir(path, 0o777)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = makeDir(parent); err == nil {
			err = os.Mkdir(path, 0o777)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return sys.SyncDir(filepath.Dir(path))
}

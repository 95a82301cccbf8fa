package meta

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/profstore/profstore/internal/sys"
)

// Name is the file's name inside a store.
const Name = "meta"

// patience is how long an update waits for a neighbour before overtaking it.
const patience = 500 * time.Millisecond

var (
	draftName    = regexp.MustCompile(`^meta\.[A-Z2-7]{26}\.draft$`)
	errOvertaken = errors.New("overtaken by another update")
)

// Read returns the state of the store in dir.
func Read(dir string) (*State, error) {
	path := filepath.Join(dir, Name)
	b, err := os.ReadFile(path)
	if errors.Is(err, syscall.EISDIR) {
		return nil, fmt.Errorf("%s: %w", path, ErrForeign)
	} else if err != nil {
		return nil, err
	}
	s, err := decode(b)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Create writes the first state, unless the file exists.
func Create(dir string, first State) error {
	return replace(dir, func() ([]byte, error) {
		if _, err := Read(dir); !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		return first.encode(), nil
	})
}

// Update applies change to the current state, atomically and durably. change
// may run more than once, and must not call Update.
func Update(dir string, change func(*State) error) error {
	return replace(dir, func() ([]byte, error) {
		s, err := Read(dir)
		if err != nil {
			return nil, err
		}
		before := s.encode()
		if err := change(s); err != nil {
			return nil, err
		}
		if after := s.encode(); !bytes.Equal(before, after) {
			return after, nil
		}
		return nil, nil
	})
}

// replace swaps in the bytes that next returns, if any.
//
// A lock alone would let one stopped process halt every other. So the lock only
// keeps order, and safety comes from drafts: an update creates its draft, removes
// all others, and only then reads. Of two overlapping updates, either one reads
// the other's result, or one finds its draft gone and starts again.
func replace(dir string, next func() ([]byte, error)) error {
	for wait := patience; ; wait *= 2 {
		if err := attempt(dir, wait, next); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

func attempt(dir string, wait time.Duration, next func() ([]byte, error)) error {
	turn, err := takeTurn(filepath.Join(dir, LockName), wait)
	if err != nil {
		return err
	}
	defer turn.end()
	err = commit(dir, next)
	if errors.Is(err, syscall.ENOSPC) && turn.dropBallast() {
		err = commit(dir, next)
	}
	return err
}

func commit(dir string, next func() ([]byte, error)) error {
	name := Name + "." + rand.Text()[:26] + ".draft"
	draft, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, sys.FileMode)
	if err != nil {
		return err
	}
	defer func() { _, _ = draft.Close(), os.Remove(draft.Name()) }() // both fail once it is renamed
	if err := removeDrafts(dir, name); err != nil {
		return err
	}
	b, err := next()
	if err != nil || b == nil {
		return err
	}
	if _, err := draft.Write(b); err != nil {
		return err
	}
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), filepath.Join(dir, Name)); errors.Is(err, fs.ErrNotExist) {
		return errOvertaken
	} else if err != nil {
		return err
	}
	return sys.SyncDir(dir)
}

func removeDrafts(dir, except string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); name != except && draftName.MatchString(name) {
			if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

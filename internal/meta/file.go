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
	"strings"
	"syscall"
	"time"

	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/internal/sys"
)

// Names inside a store.
const (
	Name      = "meta"
	ChunksDir = "chunks"
)

// Access returns who may use the store in dir. The folder of its chunks says so, since
// the store made that one itself.
func Access(dir string) sys.Access { return sys.AccessOf(filepath.Join(dir, ChunksDir)) }

// patience is how long an update waits for a neighbour before overtaking it.
const patience = 500 * time.Millisecond

var draftSuffix = regexp.MustCompile(`^\.[A-Z2-7]{26}\.draft$`)

// ErrOvertaken means that another update of the same file began, and this one had no effect.
var ErrOvertaken = errors.New("overtaken by another update")

// Read returns the state of the store in dir.
func Read(dir string) (*State, error) {
	path := filepath.Join(dir, Name)
	var b []byte
	err := sys.WhileBusy(func() (err error) {
		b, err = os.ReadFile(path)
		return err
	})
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

// Restore writes the state that rebuild returns, if the file is still lost.
func Restore(dir string, rebuild func(lost error) (*State, error)) error {
	return replace(dir, func() ([]byte, error) {
		_, err := Read(dir)
		if !IsLost(err) {
			return nil, err
		}
		s, err := rebuild(err)
		if err != nil {
			return nil, err
		}
		return s.encode(), nil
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
		if err := attempt(dir, wait, next); !errors.Is(err, ErrOvertaken) {
			return err
		}
	}
}

func attempt(dir string, wait time.Duration, next func() ([]byte, error)) error {
	turn, err := takeTurn(filepath.Join(dir, LockName), Access(dir), wait)
	if err != nil {
		return err
	}
	defer turn.end()
	var state []byte
	remember := func() (_ []byte, err error) {
		state, err = next()
		return state, err
	}
	err = commit(dir, remember)
	for (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) && turn.dropBallast() {
		err = commit(dir, remember)
	}
	if err == nil && state != nil {
		turn.keepCopy(state)
	}
	return err
}

func commit(dir string, next func() ([]byte, error)) error {
	return Swap(filepath.Join(dir, Name), Access(dir), next)
}

// Swap replaces a file with the bytes that next returns, if any, unless another Swap of it
// overlaps. next reads what it needs of the file.
func Swap(path string, access sys.Access, next func() ([]byte, error)) error {
	dir, of := filepath.Split(path)
	name := of + "." + rand.Text()[:26] + ".draft"
	draft, err := access.Create(filepath.Join(dir, name), os.O_WRONLY)
	if err != nil {
		return err
	}
	defer func() { _, _ = draft.Close(), os.Remove(draft.Name()) }() // both fail once it is renamed
	if err := removeDrafts(dir, of, name); err != nil {
		return err
	}
	b, err := next()
	if err != nil || b == nil {
		return err
	}
	if _, err := draft.Write(b); err != nil {
		return err
	}
	if err := errors.Join(sys.Sync(draft), draft.Close()); err != nil {
		return err
	}
	probe.Reached(probe.MetaDrafted)
	rename := func() error { return os.Rename(draft.Name(), path) }
	if err := sys.WhileBusy(rename); errors.Is(err, fs.ErrNotExist) {
		return ErrOvertaken
	} else if err != nil {
		return err
	}
	probe.Reached(probe.MetaRenamed)
	return sys.SyncDir(filepath.Dir(path))
}

func removeDrafts(dir, of, except string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if suffix, ours := strings.CutPrefix(name, of); ours && name != except && draftSuffix.MatchString(suffix) {
			remove := func() error { return os.Remove(filepath.Join(dir, name)) }
			if err := sys.WhileBusy(remove); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/profstore/profstore/store"
)

// Enough to go through several chunks, so that the cost of rotation is in the figure.
const appends = 4_000_000

func benchAppend(e *env) error {
	entry := make([]byte, 32)
	fmt.Printf("  one entry of %d bytes; both survive kill -9\n", len(entry))
	ours := func() (time.Duration, error) {
		return e.inSession(func(s *store.Session) (time.Duration, error) {
			return each(appends, func() error {
				_, err := s.Append(entry)
				return err
			})
		})
	}
	write := func() (time.Duration, error) {
		f, err := os.Create(filepath.Join(e.scratch, "log"))
		if err != nil {
			return 0, err
		}
		took, err := each(appends/4, func() error {
			_, err := f.Write(entry)
			return err
		})
		return took, errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	return e.compare(contender{"Session.Append", ours}, contender{"write(2)", write})
}

// inSession measures something in a session of a new store.
func (e *env) inSession(measure func(*store.Session) (time.Duration, error)) (took time.Duration, err error) {
	dir := filepath.Join(e.scratch, "session")
	st, err := store.Open(dir, nil)
	if err != nil {
		return 0, err
	}
	s, err := st.StartSession(store.SessionOptions{Name: "bench"})
	if err == nil {
		took, err = measure(s)
	}
	return took, errors.Join(err, st.Close(), os.RemoveAll(dir))
}

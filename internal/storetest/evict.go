// Package storetest puts stores into the states that the tests of several packages need.
package storetest

import (
	"errors"
	"testing"

	"github.com/profstore/profstore/store"
)

// Flood writes more than the budget in a new session of a name, which evicts all that the name had.
func Flood(tb testing.TB, st *store.Store, name string) {
	tb.Helper()
	limits, err := st.Limits()
	if err != nil {
		tb.Fatal(err)
	}
	s, err := st.StartSession(store.SessionOptions{Name: name, Imported: true, Endless: true})
	if err != nil {
		tb.Fatal(err)
	}
	for i := 0; i < 16 && err == nil; i++ {
		_, err = s.Append(make([]byte, limits.MaxBytes/8))
	}
	if err := errors.Join(err, s.Close()); err != nil {
		tb.Fatal(err)
	}
}

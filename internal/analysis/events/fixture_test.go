package events_test

import (
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

func at(seconds int) time.Time { return time.Date(2020, 1, 1, 0, 0, seconds, 0, time.UTC) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is a store. A budget of 0 is the default.
type fixture struct {
	*testing.T
	st *store.Store
}

func newFixture(t *testing.T, budget int64) fixture {
	st, err := store.Open(t.TempDir(), &store.Options{MaxBytes: budget})
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	return fixture{t, st}
}

func (f fixture) start(version string) *store.Session {
	s, err := f.st.StartSession(store.SessionOptions{Name: "api", Imported: true, Labels: map[string]string{"version": version}})
	check(f.T, err)
	return s
}

func (f fixture) source(q store.Query) analysis.Source {
	view, err := f.st.View(f.Context())
	check(f.T, err)
	f.Cleanup(view.Close)
	return analysis.Source{View: view, Query: q}
}

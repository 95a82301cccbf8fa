package question

import (
	"errors"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var epoch = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// sourceOf returns a store with a session for each timeline.
func sourceOf(t *testing.T, timelines ...*store.Timeline) Source {
	st, err := store.Open(t.TempDir(), nil)
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	for _, timeline := range timelines {
		s, err := st.StartSession(store.SessionOptions{Name: "api", Imported: true})
		check(t, err)
		check(t, errors.Join(s.WriteTimeline(timeline), s.Close()))
	}
	view, err := st.View(t.Context())
	check(t, err)
	t.Cleanup(view.Close)
	return Source{Source: analysis.Source{View: view}}
}

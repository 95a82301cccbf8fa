package events_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/store"
)

func TestSlowestHasAnIntervalWhoseStartIsEvicted(t *testing.T) {
	f := newFixture(t, 1<<20)
	s, err := f.st.StartSession(store.SessionOptions{Name: "api"})
	check(t, err)
	s.Begin(nil, "hung")
	slow := s.Begin(nil, "slow")
	for range 20 { // twice the budget
		_, err := s.Append(make([]byte, 100<<10))
		check(t, err)
	}
	check(t, errors.Join(slow.End(), s.Close()))
	all, err := events.Slowest(t.Context(), f.source(store.Query{}), &events.MarkerFilter{}, 0)
	check(t, err)
	var got []string
	for _, in := range all {
		got = append(got, fmt.Sprint(in.Marker.Name, " ", in.State))
	}
	if slices.Sort(got); !slices.Equal(got, []string{"hung unfinished", "slow finished"}) {
		t.Errorf("got %q", got)
	}
}

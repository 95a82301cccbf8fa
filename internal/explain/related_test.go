package explain

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestATraceThatEvictionCutIsNotBlamedOnTheCrash(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	st, err := store.Open(t.TempDir(), &store.Options{MaxBytes: 1 << 20})
	check(err)
	defer st.Close()
	session, err := st.StartSession(store.SessionOptions{Name: "api"})
	check(err)
	in := &events.Interval{State: events.Finished, Start: time.Now().Add(-time.Minute), Duration: 2 * time.Second}
	in.Session = &store.SessionInfo{ID: session.ID(), Status: store.Crashed, End: in.End(), Labels: map[string]string{conventions.TraceThreshold: "250ms"}}
	check(errors.Join(session.WriteMarker(store.Marker{Name: "request", Phase: markers.Interval, Start: in.Start, End: in.End()}), session.Close()))
	expect := func(want string) {
		t.Helper()
		view, err := st.View(t.Context())
		check(err)
		defer view.Close()
		if got := advice(t.Context(), analysis.Source{View: view}, in, time.Second, &analysis.Outcome{}); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("died before")
	storetest.Flood(t, st, "api")
	expect("only this much of its trace was kept")
}

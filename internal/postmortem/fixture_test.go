package postmortem_test

import (
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/postmortem"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var cpuTime = store.ValueType{Name: "cpu", Unit: "nanoseconds"}

func at(second int) time.Time { return time.Date(2020, 1, 1, 0, 0, second, 0, time.UTC) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is a store with one session that is being written.
type fixture struct {
	*testing.T
	*store.Session
	st *store.Store
}

func newFixture(t *testing.T) fixture {
	st, err := store.Open(t.TempDir(), &store.Options{MaxBytes: 1 << 20})
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	s, err := st.StartSession(store.SessionOptions{Name: "api"})
	check(t, err)
	return fixture{t, s, st}
}

// work records a second that was spent in a function, with a log line and the number of goroutines.
func (f fixture) work(when time.Time, function string, goroutines int) {
	_, err := f.WriteProfile(&store.Profile{
		Kind: store.CPU, Time: when, Duration: time.Second, Types: []store.ValueType{cpuTime},
		Samples: []store.Sample{{Stack: store.NewStack(store.NewFrame(function)), Values: []int64{1e9}}},
	})
	check(f.T, err)
	check(f.T, f.WriteTimeline(&store.Timeline{
		Markers:  []store.Marker{{Name: "in " + function, Phase: markers.Instant, Start: when}},
		Counters: []store.CounterValue{{Counter: &store.Counter{Name: "goroutines"}, Time: when, Value: float64(goroutines)}},
	}))
}

// flood has another session write twice the store's budget.
func (f fixture) flood() { storetest.Flood(f.T, f.st, "api") }

// postmortem returns the session's report, and its text.
func (f fixture) postmortem() (*postmortem.Report, string) {
	f.Helper()
	view, err := f.st.View(f.Context())
	check(f.T, err)
	defer view.Close()
	var q postmortem.Question
	q.Params()
	r, err := q.Answer(f.Context(), question.Source{Source: analysis.Source{View: view, Query: store.Query{Sessions: []store.SessionID{f.ID()}}}})
	check(f.T, err)
	var text strings.Builder
	check(f.T, r.Print(&text, 0, q.Limit))
	return r, text.String()
}

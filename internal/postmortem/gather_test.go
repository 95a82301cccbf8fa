package postmortem_test

import (
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestPartsAgreeWhileAWriterEvicts(t *testing.T) {
	f := newFixture(t)
	for second := range 10 {
		f.work(at(second), "main.f"+strconv.Itoa(second), second)
	}
	check(t, f.st.Close()) // or its upkeep would load the catalog too
	writer := f
	var err error
	f.st, err = store.Open(f.st.Dir(), &store.Options{ReadOnly: true})
	check(t, err)
	_, want := f.postmortem()

	var loads atomic.Int32
	stop := probe.OnCatalogLoad(f.st.Dir(), func() {
		if loads.Add(1) == 1 {
			writer.st, err = store.Open(f.st.Dir(), nil)
			check(t, err)
			writer.flood()
			check(t, writer.st.Close())
			loads.Store(1) // summarising loads it too
		}
	})
	r, got := f.postmortem()
	stop()
	if got != want || r.CPU == nil || r.Goroutines == nil || len(r.Markers) == 0 || loads.Load() != 1 {
		t.Errorf("after %d loads of the catalog, got\n%s\nwant\n%s", loads.Load(), got, want)
	}
	left, err := analysis.Collect(f.st.Sessions(t.Context(), store.Query{Sessions: []store.SessionID{f.ID()}}))
	if check(t, err); len(left) > 0 {
		t.Error("the session was not evicted")
	}
}

func TestLastMomentsAreTheLastWrittenAfterTheClockStepsBack(t *testing.T) {
	for _, since := range []int{1, 2, 10} { // seconds since the step
		f := newFixture(t)
		start := time.Now()
		second := func(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }
		for n := range 10 {
			f.work(second(n), "main.before", 10)
		}
		for n := range since {
			f.work(second(10+n-3600), "main.after", 500+n)
		}
		r, text := f.postmortem()
		last := r.Markers[len(r.Markers)-1]
		if len(r.CPU.Functions) != 1 || r.CPU.Functions[0].Name != "main.after" || r.Goroutines.Last() != int64(499+since) || r.Goroutines.Points[0].Value != 10 ||
			last.Name != "in main.after" || !r.Ended.Equal(second(10+since-3600)) || !strings.Contains(text, "clock stepped back by about 60.0 min") {
			t.Errorf("%d s after the step, it ended at %v:\n%s", since, r.Ended.Sub(start), text)
		}
	}
}

func TestNeverFinishedHasAnIntervalWhoseStartIsEvicted(t *testing.T) {
	f := newFixture(t)
	f.Begin(markers.Text, "hung", markers.String("name", "job 7"))
	slow := f.Begin(nil, "slow")
	worker := &store.Thread{Name: "worker"}
	check(t, f.WriteTimeline(&store.Timeline{Markers: []store.Marker{
		{Name: "nested", Phase: markers.Start, Thread: worker, Start: time.Now()},
		{Name: "nested", Phase: markers.Start, Thread: worker, Start: time.Now().Add(time.Millisecond)},
	}}))
	check(t, f.WriteMarker(store.Marker{Name: "nested", Phase: markers.End, Thread: worker}))
	for range 2 << 10 { // twice the budget
		quick := f.Begin(nil, "quick")
		_, err := f.Append(make([]byte, 1<<10))
		check(t, errors.Join(err, quick.End()))
	}
	check(t, slow.End())
	r, text := f.postmortem()
	if !r.Session.Truncated || r.UnfinishedCount != 2 || r.Unfinished[0].Name != "hung" || r.Unfinished[0].Text != "job 7" || r.Unfinished[1].Thread.Name != "worker" {
		t.Errorf("want the hung interval and one that is nested:\n%s", text)
	}
}

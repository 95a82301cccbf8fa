package postmortem_test

import (
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/store"
)

func TestPartsAgreeWhileAWriterEvicts(t *testing.T) {
	f := newFixture(t)
	for second := range 10 {
		f.work(at(second), "main.f"+strconv.Itoa(second), second)
	}
	check(t, f.Close())
	_, want := f.postmortem()

	var loads atomic.Int32
	stop := probe.OnCatalogLoad(f.st.Dir(), func() {
		if loads.Add(1) == 1 {
			f.flood()
		}
	})
	r, got := f.postmortem()
	stop()
	if got != want || r.CPU == nil || r.Goroutines == nil || len(r.Markers) == 0 || loads.Load() != 1 {
		t.Errorf("after %d loads of the catalog, got\n%s\nwant\n%s", loads.Load(), got, want)
	}
	left, err := analysis.Collect(f.st.Sessions(t.Context(), store.Query{Name: "api"}))
	if check(t, err); len(left) > 0 {
		t.Error("the session was not evicted")
	}
}

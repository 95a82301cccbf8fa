package analysis_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

var (
	sampleCount = store.ValueType{Name: "samples", Unit: "count"}
	allocated   = store.ValueType{Name: "alloc_space", Unit: "bytes", Mode: store.Cumulative}
	inUse       = store.ValueType{Name: "inuse_space", Unit: "bytes", Mode: store.Snapshot}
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

// record writes a whole session.
func (f fixture) record(version string, profiles ...*store.Profile) {
	s := f.start(version)
	for _, p := range profiles {
		_, err := s.WriteProfile(p)
		check(f.T, err)
	}
	check(f.T, s.Close())
}

func (f fixture) source(q store.Query) analysis.Source {
	view, err := f.st.View(f.Context())
	check(f.T, err)
	f.Cleanup(view.Close)
	return analysis.Source{View: view, Query: q}
}

func (f fixture) series(q store.Query, opts analysis.SeriesOptions) *analysis.Series {
	f.Helper()
	s, err := analysis.NewSeries(f.Context(), f.source(q), opts)
	check(f.T, err)
	return s
}

func (f fixture) changes() []analysis.Change {
	f.Helper()
	src := f.source(store.Query{}).ForTotals()
	basis, err := src.Basis(f.Context(), store.OfProfiles)
	check(f.T, err)
	c, err := analysis.NewChanges(f.Context(), src, basis, analysis.DefaultMinChange)
	check(f.T, err)
	return c.Found
}

func (f fixture) diff(id, base store.SessionID, how analysis.Normalization) *analysis.Diff {
	f.Helper()
	session := func(id store.SessionID) analysis.Source {
		return f.source(store.Query{Sessions: []store.SessionID{id}}).ForTotals()
	}
	d, err := analysis.NewDiff(f.Context(), session(id), session(base), how)
	check(f.T, err)
	return d
}

// stacks maps a path such as "main;f" to a value.
type stacks = map[string]int64

func stackOf(path string) *store.Stack {
	var frames []*store.Frame
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == ';' }) {
		frames = append(frames, store.NewFrame(name))
	}
	return store.NewStack(frames...)
}

func profileOf(t store.ValueType, second int, values stacks) *store.Profile {
	p := &store.Profile{Kind: store.CPU, Time: at(second), Types: []store.ValueType{t}}
	if t.Unit == "bytes" {
		p.Kind = store.Heap
	}
	for _, path := range slices.Sorted(maps.Keys(values)) {
		p.Samples = append(p.Samples, store.Sample{Stack: stackOf(path), Values: []int64{values[path]}})
	}
	return p
}

func lasting(seconds int, p *store.Profile) *store.Profile {
	p.Duration = time.Duration(seconds) * time.Second
	return p
}

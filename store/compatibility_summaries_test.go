package store_test

import (
	"crypto/sha256"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/profstore/profstore/store"
)

// testdata/v1-summaries is a store of the first release that had summaries, traces and crash groups,
// and the text beside it is what it holds. Like the first, neither is ever made again.
func TestVersion1WithSummariesGivesItsAnswers(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "store")
	check(t, os.CopyFS(dir, os.DirFS("testdata/v1-summaries")))
	want, err := os.ReadFile("testdata/v1-summaries.txt")
	check(t, err)
	compare := func() {
		t.Helper()
		if got := summarisedAnswers(t, reader(t, dir)); got != string(want) {
			t.Errorf("%s", diff.Diff("want", want, "got", []byte(got)))
		}
		wantNoDamage(t, dir)
	}
	compare()
	st := open(t, dir, &store.Options{MaxBytes: 64 << 20})
	record(t, st, named("new"), cpuAt(0, 1))
	check(t, st.Reindex(t.Context()))
	compare()
}

func summarisedAnswers(t *testing.T, st *store.Store) string {
	a, v, ctx := answers{t: t, st: st}, viewOf(t, st), t.Context()
	for _, name := range []string{"api", "shop", "traced"} {
		q := store.Query{Name: name, Summaries: store.Summaries{Use: store.WhereEvicted, Paths: true}}
		for _, s := range collect(t, v.Sessions(ctx, q)) {
			a.line("session %v %s %v %v, exit %v, from %s, merged %d, gone %t: %d profiles, %d markers", s.ID, s.Name, s.Labels, s.Status, s.Exit, stamp(s.Start), s.Merged, s.Gone != nil, s.Profiles, s.Markers)
		}
		for _, e := range collect(t, v.Endings(ctx, q)) {
			a.line("  ending of %v: %s %s in %q, %d times", e.Session, e.Cause, e.Signature, e.Function, e.Count)
		}
		for _, c := range collect(t, v.KeptCrashes(ctx, q)) {
			a.line("  kept crash of %v: %d bytes, %.120q, with %d markers", c.Session, len(c.Text), c.Text, len(c.Markers))
		}
		for _, m := range collect(t, v.KeptMarkers(ctx, q)) {
			a.line("  kept marker of %v: %s from %s to %s, with %d fields", m.Session, m.Name, stamp(m.Start), stamp(m.End), len(m.Attrs))
		}
		for _, m := range collect(t, v.EvictedStarts(ctx, q)) {
			a.line("  evicted start of %v: %s at %s", m.Session, m.Name, stamp(m.Start))
		}
		for _, trace := range collect(t, v.Traces(ctx, q)) {
			a.line("  trace of %v from %s to %s: %.8x", trace.Session, stamp(trace.Start), stamp(trace.End), sha256.Sum256(trace.Data))
		}
		for i, question := range modelQuestions {
			q.Kind = question.kind
			all := question.answer(t, v, q)
			for _, key := range slices.Sorted(maps.Keys(all)) {
				a.line("  question %d, %s: %.9g", i, key, all[key])
			}
		}
	}
	return a.String()
}

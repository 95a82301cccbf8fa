package store_test

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/profstore/profstore/store"
)

// testdata/v1 is a store that the first release wrote, and testdata/v1.txt is what it holds. Users
// have stores like it, so neither is ever made again: if a test here fails, the code is wrong.
const lastSessionOfV1 = 6

func copyOfV1(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "store")
	check(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	return dir
}

func TestVersion1HasEveryKindOfRecord(t *testing.T) {
	t.Parallel()
	kinds := map[string]bool{}
	for _, r := range collect(t, reader(t, copyOfV1(t)).Records(t.Context(), store.Query{})) {
		kinds[r.Kind] = true
	}
	const want = "counter counter-value crash-report events group marker marker-name marker-type overhead " +
		"pause profile raw sample series session session-end symbols thread"
	if got := strings.Join(slices.Sorted(maps.Keys(kinds)), " "); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestVersion1GivesItsAnswersWithAndWithoutItsIndex(t *testing.T) {
	t.Parallel()
	dir := copyOfV1(t)
	wantAnswersOfV1(t, reader(t, dir))
	check(t, os.Remove(filepath.Join(dir, "index.db")))
	st := reader(t, dir)
	wantAnswersOfV1(t, st)
	if stats := statsOf(t, st); stats.MaxBytes != 1<<20 || stats.Evicted.Chunks != 1 {
		t.Errorf("got %+v, want a budget of 1 MiB and one evicted chunk", stats)
	}
}

func TestVersion1TakesNewRecords(t *testing.T) {
	t.Parallel()
	st := open(t, copyOfV1(t), nil)
	id, receipts := record(t, st, imported("batch"), allocatedAt(70, 1800))
	if id != lastSessionOfV1+1 || receipts[0].Continues != 2 {
		t.Errorf("session %v continues %v, want %v and 2", id, receipts[0].Continues, lastSessionOfV1+1)
	}
	wantTotal(t, st, store.Query{Sessions: []store.SessionID{id}}, 300)
	id, _ = record(t, st, named("api"), cpuAt(71, 5))
	wantTotal(t, st, store.Query{Sessions: []store.SessionID{id}}, 5)
	wantAnswersOfV1(t, st)
}

func wantAnswersOfV1(t *testing.T, st *store.Store) {
	t.Helper()
	a := answers{t: t, st: st}
	for _, s := range sessionsOf(t, st) {
		if s.ID <= lastSessionOfV1 {
			a.session(s)
		}
	}
	want, err := os.ReadFile("testdata/v1.txt")
	if check(t, err); a.String() != string(want) {
		t.Errorf("%s", diff.Diff("want", want, "got", []byte(a.String())))
	}
	if v, err := st.Verify(t.Context()); err != nil || len(v.Damage) > 0 {
		t.Errorf("Verify gives %+v, %v", v, err)
	}
}

// answers names each field that it prints, so that a new one does not change the text.
type answers struct {
	strings.Builder
	t  *testing.T
	st *store.Store
}

func (a *answers) line(format string, args ...any) { fmt.Fprintf(a, format+"\n", args...) }

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func (a *answers) session(s store.SessionInfo) {
	t, st, ctx, q := a.t, a.st, a.t.Context(), store.Query{Sessions: []store.SessionID{s.ID}}
	a.line("session %v %s %v %v, from %s to %s, created %s", s.ID, s.Name, s.Labels, s.Status, stamp(s.Start), stamp(s.End), stamp(s.Created))
	a.line("  imported %t, pinned %t, truncated %t, last block %v", s.Imported, s.Pinned, s.Truncated, s.Last)
	a.line("  %d profiles, %d samples, %d markers, %d counter values, %d raw blocks, %d evicted", s.Profiles, s.Samples, s.Markers, s.Counters, s.RawBlocks, s.EvictedRecords)
	for _, p := range collect(t, st.Profiles(ctx, q)) {
		a.profile("profile", p.Profile)
	}
	for _, kind := range slices.Sorted(maps.Keys(s.Types)) {
		p, err := st.Merge(ctx, store.Query{Sessions: q.Sessions, Kind: kind, Until: at(100)})
		check(t, err)
		a.profile("sum", p)
	}
	for _, v := range firstAndLast(t, st.Samples(ctx, q)) {
		a.line("  sample %s %s %v every %v on %s: %v %s %s", stamp(v.Time), v.Sampling.Kind, v.Sampling.Types, v.Sampling.Interval, threadText(v.Thread), v.Values, stackText(v.Stack), labelsText(v.Labels))
	}
	for _, m := range collect(t, st.Markers(ctx, q)) {
		a.marker(m)
	}
	for _, v := range collect(t, st.Counters(ctx, q)) {
		c := v.Counter
		a.line("  counter %s %s %q %s of %d: %v at %s after %d changes", c.Name, c.Category, c.Description, c.Unit, c.PID, v.Value, stamp(v.Time), v.Changes)
	}
	for _, p := range collect(t, st.Pauses(ctx, q)) {
		a.line("  pause %q from %s to %s", p.Reason, stamp(p.Start), stamp(p.End))
	}
	for _, o := range collect(t, st.Overheads(ctx, q)) {
		a.line("  overhead %s of %d after %v: %v %v %v %v", stamp(o.Time), o.PID, o.Interval, o.Locking, o.Cleaning, o.Counters, o.Threads)
	}
	for _, b := range collect(t, st.RawBlocks(ctx, q)) {
		data, err := st.ReadAt(b.Index)
		check(t, err)
		a.line("  raw %v: %d bytes, %.12q", b.Index, len(b.Data), data)
	}
	report, err := st.CrashReport(ctx, s.ID)
	check(t, err)
	a.line("  crash report %q", report.Text)
}

func (a *answers) profile(what string, p *store.Profile) {
	a.line("  %s %s %s for %v: %v, default %q, period %d %v, %q %q %q %q", what, p.Kind, stamp(p.Time), p.Duration, p.Types, p.DefaultType, p.Period, p.PeriodType, p.Comments, p.DocURL, p.DropFrames, p.KeepFrames)
	for _, m := range p.Mappings {
		a.line("    mapping %s %s %#x-%#x at %#x %t %t %t %t", m.File, m.BuildID, m.Start, m.Limit, m.Offset, m.HasFunctions, m.HasFilenames, m.HasLineNumbers, m.HasInlineFrames)
	}
	var rows []string
	for _, s := range p.Samples {
		rows = append(rows, fmt.Sprintf("%v %s %s", s.Values, stackText(s.Stack), labelsText(s.Labels)))
	}
	for _, row := range slices.Sorted(slices.Values(rows)) {
		a.line("    %s", row)
	}
}

func (a *answers) marker(m store.Marker) {
	a.line("  marker %s %q %v from %s to %s on %s: %s", m.Name, m.Category, m.Phase, stamp(m.Start), stamp(m.End), threadText(m.Thread), stackText(m.Stack))
	if s := m.Type.Schema(); m.Type != nil {
		a.line("    type %s %q %q %q %s %s", s.Name, s.ChartLabel, s.TooltipLabel, s.TableLabel, s.Locations, s.Extra)
		for _, f := range s.Fields {
			a.line("    field %s %q %s %t %t", f.Key, f.Label, f.Format, f.Searchable, f.Hidden)
		}
		for _, row := range s.Static {
			a.line("    static %s %s", row.Label, row.Value)
		}
	}
	for _, attr := range m.Attrs {
		a.line("    %s = %v, of kind %d", attr.Key, attr.Value, attr.Value.Kind())
	}
}

func firstAndLast[T any](t *testing.T, items iter.Seq2[T, error]) []T {
	all := collect(t, items)
	if len(all) > 2 {
		return []T{all[0], all[len(all)-1]}
	}
	return all
}

func threadText(t *store.Thread) string {
	if t == nil {
		return "no thread"
	}
	return fmt.Sprintf("%s %d %t in %s %d %s", t.Name, t.ID, t.Main, t.ProcessName, t.PID, t.ProcessType)
}

func stackText(s *store.Stack) string {
	if s == nil {
		return "/"
	}
	f := s.Frame
	text := stackText(s.Caller) + strings.Join(f.Names(), "<")
	if f.Address != 0 {
		text += fmt.Sprintf("(%#x %q %t", f.Address, f.Category, f.Folded)
		for _, l := range f.Lines {
			text += fmt.Sprintf(", %q %s:%d:%d from %d", l.SystemName, l.File, l.Line, l.Column, l.StartLine)
		}
		text += ")"
	}
	return text + "/"
}

func labelsText(labels []store.Label) string {
	var texts []string
	for _, l := range labels {
		texts = append(texts, l.Key+"="+l.Text()+l.Unit)
	}
	return fmt.Sprint(texts)
}

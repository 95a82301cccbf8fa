package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
	kinds "github.com/profstore/profstore/store/internal/record"
)

// everyRecord returns a store whose sessions 1 and 3 have crashed and exited, with every kind of
// record between them, over several chunks that they share with session 2.
func everyRecord(t *testing.T) string {
	t.Helper()
	st := newStore(t, smallBudget)
	crashed, private := start(t, st, imported("api")), start(t, st, imported("api"))
	exited := start(t, st, store.SessionOptions{Name: "web", Labels: map[string]string{"version": "2"}})
	typ := markers.MustRegister(markers.Schema{Name: "Bundled"})
	thread, counter := &store.Thread{Name: "main", ID: 1}, &store.Counter{Name: "rss"}
	for _, s := range []*store.Session{crashed, exited} {
		check(t, errors.Join(s.Pause("idle"), s.Begin(typ, "never ends").Err()))
		for n := range 40 {
			write(t, s, allocatedAt(n, int64(100*n)))
			write(t, s, inUseAt(n, int64(n%7)))
			check(t, errors.Join(
				errorOf(private.Append([]byte("a secret"))), errorOf(s.Append(bytes.Repeat([]byte{byte(n)}, 700))),
				s.WriteSample(store.TimedSample{Time: at(n), Thread: thread, Stack: stackOf("main;f")}),
				s.WriteMarker(store.Marker{Type: typ, Name: "tick", Start: at(40 - n), Attrs: []markers.Attr{markers.Int("n", n)}}),
				s.WriteCounter(store.CounterValue{Counter: counter, Time: at(n), Value: float64(n)}),
			))
		}
		many := &store.Timeline{}
		for n := range 40_000 { // enough for a group
			many.Counters = append(many.Counters, store.CounterValue{Counter: counter, Time: at(50 + n), Value: 1})
		}
		check(t, errors.Join(s.WriteTimeline(many), s.WriteOverhead(store.Overhead{Interval: time.Second}),
			errorOf(s.WriteTrace(store.Trace{Start: at(1), End: at(2), Data: []byte("trace")}))))
		s.ReportDropped(7)
	}
	f, err := crashed.CrashFile()
	check(t, err)
	check(t, errors.Join(errorOf(f.WriteString("panic: boom\n")), exited.SetExit(&store.Exit{Code: 3}), exited.Close()))
	dir := filepath.Join(t.TempDir(), "crashed")
	check(t, errors.Join(st.Sync(), os.CopyFS(dir, os.DirFS(st.Dir()))))
	return dir
}

func bundleOf(t *testing.T, st *store.Store, ids ...store.SessionID) []byte {
	t.Helper()
	var file bytes.Buffer
	check(t, viewOf(t, st).WriteBundle(t.Context(), &file, store.Query{Sessions: ids}))
	return file.Bytes()
}

func importBundle(t *testing.T, st *store.Store, file []byte) ([]store.SessionID, error) {
	b, err := store.ReadBundle(file)
	if err != nil {
		return nil, err
	}
	return st.ImportBundle(t.Context(), b, "", nil)
}

var placeFields = regexp.MustCompile(`"(Session|Index|Last)":"?\d+"?`)

// allAbout returns every answer about a session, less where its records lie.
func allAbout(t *testing.T, st *store.Store, id store.SessionID) string {
	ctx, q := t.Context(), store.Query{Sessions: []store.SessionID{id}}
	var text strings.Builder
	info := collect(t, st.Sessions(ctx, q))
	info[0].ID = 0
	report, err := st.CrashReport(ctx, id)
	check(t, errors.Join(err, json.NewEncoder(&text).Encode(info), json.NewEncoder(&text).Encode(report)))
	addAll(t, &text, st.RawBlocks(ctx, q))
	addAll(t, &text, st.Profiles(ctx, q))
	addAll(t, &text, st.Samples(ctx, q))
	addAll(t, &text, st.Counters(ctx, q))
	addAll(t, &text, st.Pauses(ctx, q))
	addAll(t, &text, st.Overheads(ctx, q))
	addAll(t, &text, st.Traces(ctx, q))
	for _, m := range collect(t, st.Markers(ctx, q)) {
		fmt.Fprintln(&text, m.Type.Name(), m.Name, m.Phase, m.Start, m.End, m.Attrs)
	}
	return placeFields.ReplaceAllString(text.String(), "")
}

func addAll[T any](t *testing.T, text *strings.Builder, records iter.Seq2[T, error]) {
	all := collect(t, records)
	if check(t, json.NewEncoder(text).Encode(all)); len(all) == 0 {
		t.Errorf("there is no %T", all)
	}
}

func TestBundleKeepsEveryKindOfRecord(t *testing.T) {
	t.Parallel()
	dir := everyRecord(t)
	for _, opts := range []*store.Options{{ReadOnly: true}, nil} { // the report is in its file, and then in a chunk
		from, to := open(t, dir, opts), newStore(t, 0)
		seen := map[string]bool{}
		for _, r := range collect(t, from.Records(t.Context(), store.Query{})) {
			seen[r.Kind] = true
		}
		for k := kinds.Kind(1); k < 64 && opts == nil; k++ {
			if k.IsKnown() && !seen[k.String()] {
				t.Errorf("the test has no %v record", k)
			}
		}
		for range 130 { // IDs then take two bytes, which moves every block
			check(t, start(t, to, named("earlier")).Close())
		}
		ids, err := importBundle(t, to, bundleOf(t, from, 1, 3))
		if check(t, err); !slices.Equal(ids, []store.SessionID{131, 132}) {
			t.Fatalf("got the sessions %v", ids)
		}
		for i, original := range []store.SessionID{1, 3} {
			if got, want := allAbout(t, to, ids[i]), allAbout(t, from, original); got != want {
				t.Errorf("session %v:\n got %.700s\nwant %.700s", original, got, want)
			}
		}
		wantSessions(t, to, store.Query{Status: store.Crashed}, ids[0])
		if v, err := to.Verify(t.Context()); err != nil || len(v.Damage) > 0 || statsOf(t, to).Dropped != 0 {
			t.Errorf("got %+v, %v", v, err)
		}
		for path, content := range filesIn(t, to.Dir()) {
			if strings.Contains(content, "a secret") {
				t.Errorf("%s has a record of another session", path)
			}
		}
	}
}

func TestBundleThatIsDamagedOrDoesNotFitStoresNothing(t *testing.T) {
	t.Parallel()
	from, to := newStore(t, 4<<20), newStore(t, smallestBudget)
	small, _ := record(t, from, named("api"), cpuAt(0, 1))
	file := bundleOf(t, from, small)
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 1
		for _, bad := range [][]byte{flipped, file[:i], append(slices.Clone(file), 0)} {
			wantError(t, errorOf(importBundle(t, to, bad)), store.ErrDamaged)
		}
	}
	first, _ := recordRaw(t, from, "web", 1<<10)
	large, _ := recordRaw(t, from, "other", 2*smallestBudget)
	wantError(t, errorOf(importBundle(t, to, bundleOf(t, from, first, large))), store.ErrFull)
	if stats := statsOf(t, to); len(sessionsOf(t, to)) > 0 || stats.Chunks > 0 {
		t.Errorf("%d chunks are left", stats.Chunks)
	}
}

func TestBundleOfADamagedSessionSaysSoAndHasTheRest(t *testing.T) {
	t.Parallel()
	from, to := newStore(t, smallBudget), newStore(t, 0)
	id, block := recordRaw(t, from, "api", 100<<10)
	f, err := os.OpenFile(filepath.Join(from.Dir(), "chunks", "0000000001.chunk"), os.O_WRONLY, 0)
	check(t, err)
	check(t, errors.Join(errorOf(f.WriteAt([]byte{1}, int64(block.Offset())+5000)), f.Close()))
	var file bytes.Buffer
	wantError(t, viewOf(t, from).WriteBundle(t.Context(), &file, store.Query{Sessions: []store.SessionID{id}}), store.ErrPartial)
	check(t, errorOf(importBundle(t, to, file.Bytes())))
	if s := sessionsOf(t, to)[0]; s.RawBlocks < 80 || s.RawBlocks+s.EvictedRecords != 100 || s.EvictedRecords == 0 {
		t.Errorf("got %+v", s)
	}
}

func TestExitClosesASessionForReadersUntilItIsTakenBack(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	s := start(t, st, named("api"))
	for _, exit := range []*store.Exit{{Signal: "SIGTERM"}, nil, {Code: -2}} {
		check(t, s.SetExit(exit))
		for _, more := range []int{0, 40 << 10} {
			fill(t, s, more)
			if got := sessionsOf(t, st)[0]; fmt.Sprint(got.Exit) != fmt.Sprint(exit) || (got.Status == store.Live) != (exit == nil) {
				t.Errorf("got %+v, want %v", got, exit)
			}
		}
	}
	check(t, st.Close())
	if got := sessionsOf(t, reader(t, st.Dir()))[0]; got.Exit == nil || got.Exit.Code != -2 {
		t.Errorf("got %+v", got)
	}
}

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/archive/duckdb"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func needDuckDB(t *testing.T) {
	skipIfShort(t)
	testenv.Program(t, "duckdb")
	t.Parallel()
}

// sql returns the rows of a query in order, with tabs between their values, and its warnings.
func (u user) sql(query string, flags ...string) (rows []string, warnings string) {
	u.Helper()
	out, warnings := u.run(slices.Concat([]string{"sql", query}, flags, []string{"--", "-list", "-noheader", "-separator", "\t"})...)
	return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(out, "\n"), "\n")), warnings
}

func (u user) wantSQL(query string, want any, flags ...string) {
	u.Helper()
	if rows, warnings := u.sql(query, flags...); strings.Join(rows, "|") != fmt.Sprint(want) || warnings != "" {
		u.Errorf("%s %q: got %q and %q, want %v", query, flags, rows, warnings, want)
	}
}

// filesIn returns the size and the time of each file.
func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			files[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return err
	}))
	return files
}

func (u user) copies(table string) []string {
	paths, err := filepath.Glob(filepath.Join(u.cache(), "store-*", table+"*.parquet"))
	check(u.T, err)
	return paths
}

func (u user) cache() string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(u.home, "Library", "Caches", "profstore", "sql")
	}
	return filepath.Join(u.home, "cache", "profstore", "sql")
}

func TestSQLHasTheViewsOfTheManual(t *testing.T) {
	if _, views, _ := strings.Cut(documentedSQL(t, "duckdb")+documentedSQL(t, "history"), "VARCHAR});\n"); views != duckdb.Views {
		t.Error("views.sql is not the views of docs/sql/duckdb.sql and history.sql")
	}
}

func TestDocumentedQueriesRunThroughSQL(t *testing.T) {
	needDuckDB(t)
	h := newFleet(t)[2]
	h.run("import", "testdata/profiles/cpu.pb.gz", "--name", "api", "--label", "version=1.4")
	h.sql("SELECT (SELECT count(*) FROM samples), (SELECT count(*) FROM markers)")
	h.work() // the copies fall behind
	crashes := checkSQL(t, func(_, script string) string {
		out, _ := h.run("sql", script, "--", "-list", "-noheader", "-separator", "\t")
		return out
	}, "", []*fleetHost{h})
	groups := ask[[]groupAnswer](h.user, "crashes")
	if len(crashes) != len(groups) || !strings.Contains(strings.Join(crashes, "\n"), tabbed(groups[0].Signature, "exit 2", 1, 1, "1.5")) {
		t.Errorf("the crashes are %q, and the command has %+v", crashes, groups)
	}
}

func TestSQLTakesTheSelection(t *testing.T) {
	needDuckDB(t)
	h := newFleet(t)[1]
	h.work()
	const midnight = "2026-03-02T00:00:00Z"
	for _, flags := range [][]string{
		{"--type", "cpu"}, {"--type", "cpu/milliseconds", "--name", "007"}, {"--kind", "heap", "--type", "alloc_space", "--session", "last"},
		{"--type", "cpu", "--label", "route=/"}, {"--type", "cpu", "--label", "route!~/.*", "--label", "host=host1"},
		{"--type", "samples", "--status", "live", "--until", midnight}, {"--type", "samples", "--status", "live", "--since", midnight},
	} {
		h.wantSQL("SELECT sum(value) FROM samples", h.top(flags...).Total, flags...)
	}
	for _, flags := range [][]string{{"--since", midnight}, {"--until", midnight}} {
		count := ask[struct{ Timed int }](h.user, append([]string{"markers", "--summary"}, flags...)...).Timed
		h.wantSQL("SELECT count(duration_ns) FROM markers", count, flags...)
	}
	h.wantSQL("-- a comment\nSELECT count(*) FROM samples, sessions", 0, "--name", "nobody")
	h.wantSQL("SELECT DISTINCT day, name FROM counters", "2026-03-01\tapi|2026-03-02\tapi")
}

func TestSQLPairsIntervalsAcrossItsCopies(t *testing.T) {
	needDuckDB(t)
	u := newUser(t)
	st, err := store.Open(u.store(), nil)
	check(t, err)
	defer st.Close()
	s, err := st.StartSession(store.SessionOptions{})
	check(t, err)
	at := time.Now()
	check(t, s.WriteMarker(store.Marker{Name: "job", Phase: markers.Start, Start: at}))
	u.wantSQL("SELECT duration_ns FROM markers", "NULL")
	check(t, s.WriteMarker(store.Marker{Name: "job", Phase: markers.End, End: at.Add(7)}))
	u.wantSQL("SELECT duration_ns FROM markers", "7|NULL")
}

func TestSQLsCopyIsPrivateBoundedAndLosesWhatIsPruned(t *testing.T) {
	needDuckDB(t)
	u := newUser(t)
	for _, name := range []string{"api", "api", "other"} {
		u.run("import", "testdata/profiles/cpu.pb.gz", "--name", name)
	}
	const query = "SELECT DISTINCT session FROM samples JOIN sessions USING (session)"
	before := filesIn(t, u.store())
	u.wantSQL(query, "1|2|3")
	first := u.copies("")
	kept, err := os.Stat(first[0])
	check(t, err)
	u.wantSQL(query, "1|2|3")
	again, err := os.Stat(first[0])
	if check(t, err); !os.SameFile(kept, again) || len(u.copies("")) != len(first) || len(u.copies("markers")) > 0 {
		t.Errorf("the copies were %q, and are %q", first, u.copies(""))
	}
	if after := filesIn(t, u.store()); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("the store was %v, and is %v", before, after)
	}
	check(t, filepath.Walk(u.cache(), func(path string, info fs.FileInfo, err error) error {
		if err == nil && (info.Mode()&0o077 != 0 && runtime.GOOS != "windows" || strings.HasPrefix(info.Name(), "run-")) {
			t.Errorf("%s is there, as %v", path, info.Mode())
		}
		return err
	}))

	u.run("prune", "--session", "1") // it shares its chunk with 2
	if left := u.copies(""); len(left) != 1 {
		t.Errorf("after pruning, the copies are %q", left)
	}
	u.wantSQL(query, "2|3")
	u.wantSQL(query, "2|3", "--cache-size", "1")
	if left := u.copies(""); len(left) > 0 {
		t.Errorf("past the bound, the copies are %q", left)
	}

	u.wantSQL(query, "2|3")
	check(t, os.RemoveAll(u.store()))
	u.run("import", "testdata/profiles/cpu.pb.gz", "--store", filepath.Join(u.home, "next"))
	u.wantSQL("SELECT count(*) FROM sessions", 1, "--store", filepath.Join(u.home, "next"))
	if left := u.copies("samples"); len(left) > 0 {
		t.Errorf("a store that is gone has the copies %q", left)
	}
}

func TestSQLPrintsJSONAndSaysWhatIsWrong(t *testing.T) {
	needDuckDB(t)
	u := newUser(t)
	u.run("import", "testdata/profiles/cpu.pb.gz", "--name", `it's "NaN"`)
	for query, want := range map[string]string{
		"SELECT name, sum(session) n, true b, 'nan'::DOUBLE x FROM sessions GROUP BY 1; -- all": `[{"name":"it's \"NaN\"","n":1,"b":true,"x":null}]`,
		"FROM crashes": "[]", "FROM range(2)": `[{"range":0},{"range":1}]`,
	} {
		cmd := u.command("profstore", "sql", "--json")
		cmd.Stdin = strings.NewReader("\ufeff" + query)
		var got bytes.Buffer
		if check(t, json.Compact(&got, []byte(outputOf(t, cmd)))); got.String() != want {
			t.Errorf("%s gave %s", query, &got)
		}
	}
	for cause, args := range map[string][]string{
		"nothing":            {"SELECT nothing FROM samples", "--json"},
		"duckdb.org/install": {"SELECT 1", "--duckdb", "no-such-program"},
		"in quotes":          {"SELECT", "1"},
		"does not exist":     {"FROM sessions, query_table('mark' || 'ers')"},
	} {
		if said, err := u.command("profstore", append([]string{"sql"}, args...)...).CombinedOutput(); err == nil || !strings.Contains(string(said), cause) {
			t.Errorf("%q gave %v: %s", args, err, said)
		}
	}
}

// An evictingHost writes far more than its budget. Each of its profiles has 3 ms in main.f and 4 in main.main.
type evictingHost struct {
	user
	st      *store.Store
	written int
}

func newEvictingHost(t *testing.T) *evictingHost {
	h := &evictingHost{user: newUser(t)}
	var err error
	h.st, err = store.Open(h.store(), &store.Options{MaxBytes: 512 << 10})
	check(t, err)
	t.Cleanup(func() { check(t, h.st.Close()) })
	return h
}

func (h *evictingHost) start() *store.Session {
	s, err := h.st.StartSession(store.SessionOptions{Name: "api", Imported: true, Endless: true})
	check(h.T, err)
	return s
}

func (h *evictingHost) write(s *store.Session, profiles int) {
	main := store.NewFrame("main.main")
	for range profiles {
		h.written++
		_, err := s.WriteProfile(&store.Profile{
			Kind: store.CPU, Time: time.Date(2026, 3, 1, 23, 0, 7*h.written, 0, time.UTC), Types: []store.ValueType{{Name: "samples", Unit: "count"}},
			PeriodType: store.ValueType{Name: "cpu", Unit: "milliseconds"}, Period: 1,
			Samples: []store.Sample{{Stack: store.NewStack(main, store.NewFrame("main.f")), Values: []int64{3}}, {Stack: store.NewStack(main), Values: []int64{4}}, {Values: []int64{1}}},
		})
		check(h.T, err)
		_, err = s.Append(make([]byte, 4<<10))
		check(h.T, err)
	}
}

func (h *evictingHost) checkHistory(rows []string) {
	h.Helper()
	n := h.written * int(time.Millisecond)
	sameRows(h.T, "history", rows, []string{tabbed("(all)", 8*n, 8*n), tabbed("main.f", 3*n, 3*n), tabbed("main.main", 4*n, 7*n)})
}

func TestSQLSaysWhatSurvivesOnlyAsSummariesAndCanAddIt(t *testing.T) {
	needDuckDB(t)
	h := newEvictingHost(t)
	s := h.start()
	for range 2 {
		h.write(s, 200)
		rows, warnings := h.sql("SELECT count(DISTINCT record) FROM samples")
		if left := ask[[]struct{ Profiles int }](h.user, "sessions")[0].Profiles; rows[0] != fmt.Sprint(left) || !strings.Contains(warnings, "only summaries are left") {
			t.Errorf("got %q of %d, and %q", rows, left, warnings)
		}
		rows, warnings = h.sql(documentedSQL(t, "all_time"))
		if h.checkHistory(rows); !strings.Contains(warnings, "rests on their summaries") {
			t.Errorf("it warned %q", warnings)
		}
	}
}

// lateArchive has fallen behind in every way: within a session, twice within a span, and by whole sessions.
func (h *evictingHost) lateArchive(to string) {
	s := h.start()
	for _, profiles := range []int{20, 150, 3, 150} {
		h.write(s, profiles)
		h.run("archive", to)
	}
	h.write(s, 10)
	unseen := h.start()
	h.write(unseen, 10)
	check(h.T, errors.Join(s.Close(), unseen.Close()))
	h.write(h.start(), 200)
	h.run("archive", to)
}

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A fleetHost has a store with a live session of the service "api".
type fleetHost struct {
	user
	name, version string
	st            *store.Store
	live          *store.Session
	rounds        int
}

// oddName has all that a path or an engine might make something of.
const oddName = "Batch/v1.0 100%=x."

func newFleet(t *testing.T) (fleet []*fleetHost) {
	for i, version := range []string{"1.4", "1.4", "1.5"} {
		h := &fleetHost{user: newUser(t), name: fmt.Sprint("host", i), version: version}
		h.run("import", "testdata/profiles", "--name", "api", "--label", "version="+version)
		h.run("import", "testdata/profiles/cpu.pb.gz", "--name", []string{oddName, "007", "null"}[i])
		var err error
		h.st, err = store.Open(h.store(), nil)
		check(t, err)
		t.Cleanup(func() { check(t, h.st.Close()) })
		h.live, err = h.st.StartSession(store.SessionOptions{Name: "api", Labels: map[string]string{"host": h.name, "version": version}})
		check(t, err)
		for range i { // with the codes 1 and 2
			failed, err := h.st.StartSession(store.SessionOptions{Name: "api", Labels: map[string]string{"version": version}})
			check(t, err)
			check(t, errors.Join(failed.SetExit(&store.Exit{Code: 1 + int(failed.ID())%2}), failed.Close()))
		}
		h.rounds = 7 * i // so that the hosts differ
		h.work()
		fleet = append(fleet, h)
	}
	return fleet
}

// work records a round, on one side of midnight or the other.
func (h *fleetHost) work() {
	h.rounds++
	n, at := int64(h.rounds), time.Date(2026, 3, 1, 23, 59, 59, h.rounds, time.UTC).Add(time.Duration(h.rounds%2)*time.Second)
	main, recursive := store.NewFrame("main.main"), store.NewFrame("main.walk")
	inlined := &store.Frame{Lines: []store.Line{{Function: "main.inner", Line: 31, StartLine: 30}, {Function: "main.outer", Line: 12, StartLine: 10}}}
	_, err := h.live.WriteProfile(&store.Profile{
		Kind: store.CPU, Time: at, Types: []store.ValueType{{Name: "samples", Unit: "count"}, {Name: "cpu", Unit: "milliseconds"}},
		Samples: []store.Sample{
			{Stack: store.NewStack(main, recursive, recursive, recursive), Values: []int64{n, 10 * n}},
			{Stack: store.NewStack(main, recursive, inlined), Values: []int64{2 * n, 20 * n}, Labels: []store.Label{{Key: "route", Value: "/"}}},
			{Stack: store.NewStack(main, store.NewFrame(`größe<"a", 'b'>([u8; 4])`)), Values: []int64{3, 30}},
			{Values: []int64{5, 50}},
		},
	})
	check(h.T, err)
	_, err = h.live.WriteProfile(&store.Profile{
		Kind: store.Heap, Time: at, Samples: []store.Sample{{Stack: store.NewStack(main), Values: []int64{100 * n, n}}},
		Types: []store.ValueType{{Name: "alloc_space", Unit: "bytes", Mode: store.Cumulative}, {Name: "inuse_space", Unit: "bytes", Mode: store.Snapshot}},
	})
	check(h.T, err)
	check(h.T, h.live.WriteSample(store.TimedSample{Time: at, Stack: store.NewStack(main, store.NewFrame("main.sampled"))}))
	check(h.T, h.live.WriteCounter(store.CounterValue{Counter: &store.Counter{Name: "round"}, Time: at, Value: float64(n)}))
	for i := range 70 {
		end := at.Add(time.Duration(1000*i + h.rounds))
		check(h.T, h.live.WriteMarker(store.Marker{Name: "GET /orders", Phase: markers.Interval, Start: at, End: end}))
		check(h.T, h.live.WriteMarker(store.Marker{Name: "GET /orders", Phase: markers.Start, Start: at}))
		check(h.T, h.live.WriteMarker(store.Marker{Name: "GET /orders", Phase: markers.End, End: end.Add(500)}))
	}
}

func documentedSQL(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "sql", name+".sql"))
	check(t, err)
	return string(text)
}

func TestManualShowsTheSQLThatIsTested(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "archive.md"))
	check(t, err)
	blocks := strings.Split(string(manual), "```sql\n")[1:]
	for i, name := range []string{"top", "versions", "p99", "folded", "pgo", "totals", "sessions", "crashes", "all_time"} {
		if i >= len(blocks) || !strings.HasPrefix(blocks[i], documentedSQL(t, name)+"```") {
			t.Errorf("query %d of docs/archive.md is not docs/sql/%s.sql", i+1, name)
		}
	}
}

// An engine runs a script in a folder, with its documented views. It returns the rows, with tabs
// between their values.
type engine func(dir, script string) string

func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var diagnostics strings.Builder
	cmd.Stderr = &diagnostics
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &diagnostics)
	}
	return string(out)
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs an outside engine")
	}
}

func duckDB(t *testing.T) engine {
	skipIfShort(t)
	program := testenv.Program(t, "duckdb")
	return func(dir, script string) string {
		cmd := newUser(t).command(program, "-bail", "-list", "-noheader", "-separator", "\t", "-cmd", "SET autoinstall_known_extensions = false")
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(documentedSQL(t, "duckdb")+script)
		return outputOf(t, cmd)
	}
}

func spark(t *testing.T) engine {
	skipIfShort(t)
	program := testenv.Program(t, "spark-sql")
	return func(dir, script string) string {
		u, events := newUser(t), t.TempDir()
		path := filepath.Join(u.home, "script.sql")
		check(t, os.WriteFile(path, []byte(script), 0o600))
		args := []string{"--master", "local-cluster[2,1,1024]"}
		for _, setting := range []string{
			"cores.max=2", "scheduler.minRegisteredResourcesRatio=1", "scheduler.maxRegisteredResourcesWaitingTime=5m",
			"eventLog.enabled=true", "eventLog.compress=false", "eventLog.rolling.enabled=false", "eventLog.dir=" + events,
			"local.dir=" + u.home, "ui.enabled=false", "sql.catalogImplementation=in-memory", "sql.shuffle.partitions=2",
		} {
			args = append(args, "--conf", "spark."+setting)
		}
		cmd := u.command(program, append(args, "--silent", "-i", filepath.Join(testenv.Root(), "docs", "sql", "spark.sql"), "-f", path)...)
		cmd.Dir, cmd.Env = dir, append(cmd.Env, "SPARK_HOME="+os.Getenv("SPARK_HOME"), "JAVA_HOME="+os.Getenv("JAVA_HOME"),
			"SPARK_SCALA_VERSION=2.13", "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost",
			"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir="+u.home) // a short run gains nothing from more
		out := outputOf(t, cmd)
		logs, err := filepath.Glob(filepath.Join(events, "app-*"))
		check(t, err)
		log, err := os.ReadFile(logs[0])
		if check(t, err); !strings.Contains(string(log), `"Executor ID":"0"`) || !strings.Contains(string(log), `"Executor ID":"1"`) {
			t.Error("Spark did not have two executors")
		}
		return out
	}
}

// answers runs queries on dir/archive in one go, and returns the rows of each, sorted.
func (e engine) answers(dir string, queries map[string]string) map[string][]string {
	const heading = "query: "
	var script string
	for name, query := range queries {
		script += fmt.Sprintf("SELECT '%s%s';\n%s\n", heading, name, query)
	}
	answers := map[string][]string{}
	for _, part := range strings.Split(e(dir, script), heading)[1:] {
		lines := strings.Split(strings.TrimSuffix(part, "\n"), "\n")
		answers[lines[0]] = slices.Sorted(slices.Values(lines[1:]))
	}
	return answers
}

func sameRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	if slices.Sort(want); len(want) == 0 || !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		t.Errorf("%s: got %d rows and want %d, which first differ in\n%q\n%q", what, len(got), len(want), got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
	}
}

func tabbed(values ...any) string {
	return fmt.Sprintf(strings.Repeat("\t%v", len(values)), values...)[1:]
}

// fleetTop adds up what profstore top says on each host.
func fleetTop(fleet []*fleetHost, args ...string) (total int64, functions map[string]functionAnswer) {
	functions = map[string]functionAnswer{}
	for _, h := range fleet {
		top := h.top(args...)
		total += top.Total
		for _, f := range top.Functions {
			functions[f.Name] = functionAnswer{f.Name, functions[f.Name].Self + f.Self, functions[f.Name].Total + f.Total}
		}
	}
	return total, functions
}

func topRows(functions map[string]functionAnswer) (rows []string) {
	for _, f := range functions {
		rows = append(rows, tabbed(f.Name, f.Self, f.Total))
	}
	return rows
}

// checkSQL runs the documented queries on dir/archive, and compares them with profstore's answers.
// It leaves the rows of crashes to the caller.
func checkSQL(t *testing.T, e engine, dir string, fleet []*fleetHost) (crashes []string) {
	queries := map[string]string{"names": "SELECT DISTINCT name, session_name FROM sessions;", "counters": "SELECT labels['host'], count(*) FROM counters GROUP BY 1;"}
	for _, name := range []string{"top", "versions", "p99", "folded", "pgo", "totals", "sessions", "crashes"} {
		queries[name] = documentedSQL(t, name)
	}
	got := e.answers(dir, queries)
	_, functions := fleetTop(fleet, "--type", "cpu")
	sameRows(t, "top", got["top"], topRows(functions))
	checkVersions(t, got["versions"], fleet)
	checkFolded(t, got["folded"], got["pgo"], fleet)

	var p99, counters, sessions, names, totals []string
	for _, h := range fleet {
		summary := ask[struct {
			Timed int
			P99   int64 `json:"p99_ns"`
		}](h.user, "markers", "--summary")
		p99 = append(p99, tabbed(h.name, summary.Timed, summary.P99))
		counters = append(counters, tabbed(h.name, ask[struct{ Count int }](h.user, "counters", "--summary").Count))
		stats, err := h.st.Stats(t.Context())
		check(t, err)
		for _, s := range ask[[]sessionAnswer](h.user, "sessions") {
			sessions, names = append(sessions, tabbed(stats.ID, s.ID, s.Name, s.Status)), append(names, tabbed(s.Name, s.Name))
		}
	}
	sameRows(t, "names", got["names"], slices.Compact(slices.Sorted(slices.Values(names))))
	sameRows(t, "p99", got["p99"], p99)
	sameRows(t, "counters", got["counters"], counters)
	sameRows(t, "sessions", got["sessions"], sessions)

	for _, what := range strings.Fields("cpu/cpu/nanoseconds cpu/samples/count heap/alloc_objects/count heap/alloc_space/bytes " +
		"mutex/contentions/count mutex/delay/nanoseconds block/contentions/count block/delay/nanoseconds") {
		kind, valueType, _ := strings.Cut(what, "/")
		total, _ := fleetTop(fleet, "--name", "api", "--kind", kind, "--type", valueType)
		totals = append(totals, tabbed("api", strings.ReplaceAll(what, "/", "\t"), total))
	}
	sameRows(t, "totals", slices.DeleteFunc(got["totals"], func(row string) bool { return !strings.HasPrefix(row, "api\t") }), totals)
	return got["crashes"]
}

func checkFleetSQL(t *testing.T, e engine, dir string, fleet []*fleetHost) {
	groups := ask[[]groupAnswer](fleet[2].user, "crashes")
	sameRows(t, "crashes", checkSQL(t, e, dir, fleet), []string{tabbed(groups[1].Signature, "exit 1", 2, 2, "1.4"), tabbed(groups[0].Signature, "exit 2", 1, 1, "1.5")})
}

func checkVersions(t *testing.T, rows []string, fleet []*fleetHost) {
	allBase, base := fleetTop(fleet, "--label", "version=1.4", "--type", "cpu")
	all, now := fleetTop(fleet, "--label", "version=1.5", "--type", "cpu")
	if len(rows) != len(now) {
		t.Errorf("versions: got %d rows, want %d", len(rows), len(now))
	}
	for _, row := range rows {
		name, numbers, _ := strings.Cut(row, "\t")
		var before, after int64
		var points float64
		_, err := fmt.Sscan(numbers, &before, &after, &points)
		want := 100 * (float64(now[name].Total)/float64(all) - float64(base[name].Total)/float64(allBase))
		if err != nil || before != base[name].Total || after != now[name].Total || max(points-want, want-points) > 0.0051 {
			t.Errorf("versions: got %q, want %d, %d and %.2f", row, base[name].Total, now[name].Total, want)
			return
		}
	}
}

// checkFolded pipes the folded stacks back in.
func checkFolded(t *testing.T, folded, pgo []string, fleet []*fleetHost) {
	imported := func(lines []string) user {
		u := newUser(t)
		cmd := u.command("profstore", "import", "-")
		cmd.Stdin = strings.NewReader(strings.Join(lines, "\n"))
		outputOf(t, cmd)
		return u
	}
	wantTotal, want := fleetTop(fleet, "--name", "api", "--kind", "cpu", "--type", "samples")
	total, got := fleetTop([]*fleetHost{{user: imported(folded)}})
	if total != wantTotal {
		t.Errorf("folded: got a total of %d, want %d", total, wantTotal)
	}
	sameRows(t, "folded", slices.Sorted(slices.Values(topRows(got))), strings.Split(strings.ReplaceAll(strings.Join(topRows(want), "\n"), ";", ":"), "\n"))

	// The compiler gets the same weights of calls as from the hosts' own exports.
	direct := newUser(t)
	for _, h := range fleet {
		path := filepath.Join(h.home, "api.pb.gz")
		h.run("export", "--name", "api", "--kind", "cpu", "--type", "samples", "-o", path)
		direct.run("import", path, "--kind", "cpu")
	}
	sameRows(t, "pgo", callWeights(imported(pgo)), callWeights(direct))
}

// callWeights returns what Go's compiler makes of a store's export.
func callWeights(u user) (edges []string) {
	path := filepath.Join(u.home, "default.pgo")
	u.run("export", "-o", path)
	text := outputOf(u.T, exec.CommandContext(u.Context(), testenv.Program(u.T, "go"), "tool", "preprofile", "-i", path))
	for edge := range slices.Chunk(strings.Split(strings.TrimSpace(strings.ReplaceAll(text, ";", ":")), "\n")[1:], 3) {
		if edge[0] != edge[1] { // it tells a function's calls of itself apart by address, which the archive lacks
			edges = append(edges, strings.Join(edge, " "))
		}
	}
	return slices.Sorted(slices.Values(edges))
}

func TestArchiveSQL(t *testing.T) {
	for name, start := range map[string]func(*testing.T) engine{"on DuckDB": duckDB, "on Spark with two executors": spark} {
		t.Run(name, func(t *testing.T) {
			e, fleet, dir := start(t), newFleet(t), t.TempDir()
			for i, h := range fleet {
				h.run("archive", filepath.Join(dir, "archive"))
				if h.work(); i == 0 {
					check(t, h.live.Close())
				}
				h.run("archive", filepath.Join(dir, "archive"))
			}
			checkFleetSQL(t, e, dir, fleet)
		})
	}
}

func TestArchiveHistoryCountsEachRecordOnceHoweverLateItWasShipped(t *testing.T) {
	for name, start := range map[string]func(*testing.T) engine{"on DuckDB": duckDB, "on Spark": spark} {
		t.Run(name, func(t *testing.T) {
			e, h, dir := start(t), newEvictingHost(t), t.TempDir()
			h.lateArchive(filepath.Join(dir, "archive"))
			got := e.answers(dir, map[string]string{"history": documentedSQL(t, "history") + documentedSQL(t, "all_time") +
				"SELECT 'query: plain'; SELECT (SELECT sum(value) FROM samples WHERE type = 'samples') + sum(total) FROM summaries WHERE type = 'samples' AND function IS NULL;"})
			if h.checkHistory(got["history"]); got["plain"][0] == fmt.Sprint(8*h.written) {
				t.Error("no summary overlaps what else was shipped, so the views were not tested")
			}
		})
	}
}

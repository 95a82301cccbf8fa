package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

const geckoFixture = "../../internal/formats/firefox/testdata/gecko.json"

type eventCounts struct{ Samples, Markers, Counters int }

func (u user) exportFirefox(args ...string) (path string) {
	u.Helper()
	path = filepath.Join(u.TempDir(), "export.json")
	u.run(append([]string{"export", "--format", "firefox", "-o", path}, args...)...)
	return path
}

// checkFirefoxRoundTrip imports an export elsewhere, and expects the same answers there.
func (u user) checkFirefoxRoundTrip(args ...string) (other user) {
	u.Helper()
	other = newUser(u.T)
	other.run("import", u.exportFirefox(args...))
	if got, want := other.top(), u.top(args...); !reflect.DeepEqual(got, want) || want.Total == 0 {
		u.Errorf("%v: top has %d in %d functions after the round trip, and had %d in %d", args, got.Total, len(got.Functions), want.Total, len(want.Functions))
	}
	return other
}

func TestFirefoxCorpusGivesTheKnownAnswersAndSurvivesARoundTrip(t *testing.T) {
	table, err := os.ReadFile(testenv.Corpus(t, "files", "expected.tsv"))
	check(t, err)
	rows := regexp.MustCompile(`(?m)^(gecko|firefox-processed)/.*$`).FindAllString(string(table), -1)
	if len(rows) == 0 {
		t.Fatal("the corpus has no answers for Firefox")
	}
	for _, row := range rows {
		f := strings.Split(row, "\t")
		file, valueType, total, function, self, markerCount, need := f[0], f[1], f[2], f[3], f[4], f[5], f[6]
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			u, path := newUser(t), testenv.Corpus(t, "files", file)
			if stat, err := os.Stat(path); err == nil && stat.Size() > 500<<10 && testing.Short() {
				t.Skip("it is large")
			}
			if said, err := u.command("profstore", "import", path).CombinedOutput(); err != nil {
				if need != "optional" || !regexp.MustCompile(`version \d+, which is too old`).Match(said) {
					t.Errorf("%v: %s", err, said)
				}
				return
			}
			top, counts := u.top("--type", valueType), ask[[]eventCounts](u, "sessions")
			if got, want := fmt.Sprint(top.Total, top.function(function).Self, counts[0].Markers), total+" "+cmp.Or(self, "0")+" "+markerCount; got != want {
				t.Errorf("total, self and markers are %s, want %s", got, want)
			}
			if again := ask[[]eventCounts](u.checkFirefoxRoundTrip(), "sessions"); !slices.Equal(again, counts) {
				t.Errorf("the round trip turned %+v into %+v", counts, again)
			}
		})
	}
}

func TestFirefoxRoundTripThroughTheStoreKeepsEveryEvent(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("import", geckoFixture)
	events := func(u user) []string {
		lines, _ := u.run("export", "--format", "jsonl")
		return slices.Sorted(strings.Lines(lines))
	}
	if got, want := events(u.checkFirefoxRoundTrip()), events(u); !slices.Equal(got, want) || len(want) < 16 {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestFirefoxExportAddsUpAsTopDoes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("import", "--name", "a", "testdata/profiles/cpu.pb.gz", "testdata/profiles/heap.pb.gz")
	u.run("import", "--name", "b", "testdata/profiles/cpu.pb.gz", "testdata/profiles/heap.pb.gz")
	u.run("import", geckoFixture)
	for _, selection := range []string{
		"", "--session 1", "--kind cpu --type samples", "--type cpu --kind wall", "--type alloc_space", "--type inuse_space",
		"--type inuse_objects --session last", "--kind wall --since 2023-11-14T22:13:20.003Z --until 2023-11-14T22:13:20.006Z",
	} {
		u.checkFirefoxRoundTrip(strings.Fields(selection)...)
	}
}

func TestFirefoxExportOfLastTakesItsMarkersFromThatSession(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("import", "testdata/profiles/heap.pb.gz")
	u.run("import", geckoFixture)
	other := u.checkFirefoxRoundTrip("--session", "last", "--type", "alloc_space")
	if counts := ask[[]eventCounts](other, "sessions")[0]; counts.Markers+counts.Counters > 0 {
		t.Errorf("a heap profile came with %+v", counts)
	}
}

func TestRedactedFirefoxExportHasNoURLOfAMarker(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("import", geckoFixture)
	plain, _ := u.run("export", "--format", "firefox")
	redacted, _ := u.run("export", "--format", "firefox", "--redact")
	// It is in a url field, in a request's payload, and in that request's name.
	if strings.Count(plain, "example.org/secret") != 3 || strings.Contains(redacted, "secret") || !strings.Contains(redacted, "STATUS_STOP") {
		t.Errorf("plain:\n%s\nredacted:\n%s", plain, redacted)
	}
}

// A viewer is Mozilla's command-line Firefox Profiler, with one file loaded.
type viewer struct {
	*testing.T
	program, dir string
}

func openViewer(t *testing.T, file string) viewer {
	t.Helper()
	program := testenv.Program(t, "profiler-cli")
	dir, err := os.MkdirTemp("", "fx") //nolint:usetesting // a socket's path has to be short
	check(t, err)
	v := viewer{t, program, dir}
	t.Cleanup(func() {
		_, _ = v.try("stop") // it may never have started
		check(t, os.RemoveAll(dir))
	})
	_, err = v.try("load", file)
	// The client waits half a second for its daemon, which a busy machine starts later.
	if err != nil && strings.Contains(err.Error(), "did not become ready") {
		for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
			_, err = v.try("status")
		}
	}
	check(t, err)
	return v
}

func (v viewer) try(args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(v.program, append(args, "--session", "test")...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "PROFILER_CLI_SESSION_DIR="+v.dir, "PROFILER_CLI_NO_SYMBOLICATE=1"), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("profiler-cli %s: %w: %s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return out, err
}

func (v viewer) ask(answer any, args ...string) {
	v.Helper()
	out, err := v.try(append(args, "--json")...)
	check(v.T, err)
	check(v.T, json.Unmarshal(out, answer))
}

type viewedThread struct {
	ThreadHandle, Name, PID string
	MarkerCount             int
}

func (v viewer) threads() []viewedThread {
	var list struct{ Threads []viewedThread }
	v.ask(&list, "thread", "list", "--sort", "index")
	return list.Threads
}

// checkTotals compares each function's self value with top's, of which unit make one of the viewer's.
func (v viewer) checkTotals(top topAnswer, unit float64) {
	v.Helper()
	self := map[string]float64{}
	for _, thread := range v.threads() {
		var answer struct {
			Functions []struct {
				Name        string
				SelfSamples float64
			}
		}
		v.ask(&answer, "thread", "functions", "--thread", thread.ThreadHandle, "--include-idle", "--limit", "0")
		for _, f := range answer.Functions {
			self[f.Name] += f.SelfSamples * unit
		}
	}
	for _, f := range top.Functions {
		self[f.Name] -= float64(f.Self)
	}
	for name, excess := range self {
		if math.Abs(excess) > 0.5 {
			v.Fatalf("the viewer has %v more than top for %s", excess, name)
		}
	}
	if top.Total == 0 {
		v.Error("there was nothing to compare")
	}
}

func TestViewerShowsAFirefoxRecordingAsItShowsTheOriginal(t *testing.T) {
	if testing.Short() {
		t.Skip("the recording is large")
	}
	t.Parallel()
	u, original := newUser(t), testenv.Corpus(t, "files", "gecko", "firefox153-compute.json.gz")
	before := openViewer(t, original)
	u.run("import", original)
	after := openViewer(t, u.exportFirefox())
	after.checkTotals(u.top(), 1)

	describe := func(v viewer) (lines []string) {
		for _, thread := range v.threads() {
			var info struct {
				SampleCount     int
				NetworkActivity struct{ RequestCount, InFlightMs float64 }
			}
			// The viewer makes Jank markers up from event delays, which are not kept.
			var jank struct{ FilteredMarkerCount int }
			v.ask(&info, "thread", "info", "--thread", thread.ThreadHandle)
			v.ask(&jank, "thread", "markers", "--thread", thread.ThreadHandle, "--search", "name:Jank")
			lines = append(lines, fmt.Sprintf("%s %s: %d samples, %d markers, requests %.2f\n",
				thread.PID, thread.Name, info.SampleCount, thread.MarkerCount-jank.FilteredMarkerCount, info.NetworkActivity))
		}
		var list struct{ Counters []struct{ Name, PID string } }
		v.ask(&list, "counter", "list")
		for _, c := range list.Counters {
			lines = append(lines, fmt.Sprintln(c))
		}
		slices.Sort(lines)
		return lines
	}
	if got, want := describe(after), describe(before); !slices.Equal(got, want) {
		t.Errorf("the export shows\n%s\nand the original\n%s", got, want)
	}
}

func TestViewerShowsTheWeightsOfPprofProfiles(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("import", "--name", "a", "testdata/profiles/cpu.pb.gz", "testdata/profiles/heap.pb.gz")
	u.run("import", "--name", "b", "testdata/profiles/cpu.pb.gz")
	v := openViewer(t, u.exportFirefox())
	v.checkTotals(u.top(), float64(time.Millisecond))
	if threads := v.threads(); len(threads) != 2 || threads[0].PID == threads[1].PID {
		t.Errorf("two sessions are shown as %+v", threads)
	}
	openViewer(t, u.exportFirefox("--type", "alloc_space")).checkTotals(u.top("--type", "alloc_space"), 1)
}

func TestViewerShowsASessionWrittenThroughTheAPI(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	st, err := store.Open(u.store(), nil)
	check(t, err)
	session, err := st.StartSession(store.SessionOptions{Name: "shop"})
	check(t, err)
	main, worker, queue := store.NewFrame("main"), &store.Thread{Name: "worker", ID: 7}, &store.Counter{Name: "queue"}
	for i, leaf := range []string{"handler.go:12", "parse", "parse"} {
		check(t, session.WriteSample(store.TimedSample{Thread: worker, Stack: store.NewStack(main, store.NewFrame(leaf)), Values: []int64{int64(10 + i)}}))
		check(t, session.WriteCounter(store.CounterValue{Counter: queue, Value: float64(i * i)}))
	}
	for i, label := range []string{"{marker.data.rows} rows", "{marker.data.type} took {marker.data.wait}"} {
		query, err := markers.NewType(markers.Schema{Name: "Query", TableLabel: label, Fields: []markers.Field{
			{Key: "rows", Format: markers.FormatInteger}, {Key: "type", Format: markers.FormatString}, {Key: "wait", Format: markers.FormatMilliseconds},
		}})
		check(t, err)
		check(t, session.WriteMarker(store.Marker{
			Type: query, Name: "query " + strconv.Itoa(i), Thread: worker, Stack: store.NewStack(main),
			Attrs: []markers.Attr{markers.Int("rows", 3), markers.String("type", "select"), markers.Duration("wait", 25*time.Millisecond)},
		}))
	}
	check(t, cmp.Or(session.Pause("idle"), session.Resume("idle"), session.Close(), st.Close()))

	v := openViewer(t, u.exportFirefox())
	v.checkTotals(u.top(), 1)
	var shown struct {
		FlatMarkers []struct {
			Label    string
			HasStack bool
		}
	}
	v.ask(&shown, "thread", "markers", "--thread", v.threads()[0].ThreadHandle, "--list")
	if got := fmt.Sprint(shown.FlatMarkers); got != "[{3 rows true} {select took 25ms true}]" {
		t.Errorf("the markers are %s", got)
	}
	var counters struct {
		Counters []struct {
			Name             string
			RangeSampleCount int
			Stats            []struct{ Value float64 }
		}
	}
	v.ask(&counters, "counter", "list")
	if got := fmt.Sprint(counters.Counters); got != "[{queue 3 [{4}]}]" {
		t.Errorf("the counters are %s", got)
	}
}

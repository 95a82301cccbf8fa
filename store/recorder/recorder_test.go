package recorder_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	httppprof "net/http/pprof"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/slogtest"
	"time"
	"unicode/utf8"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a running recorder, and a reader of its store.
func start(t *testing.T, opts *recorder.Options) (*recorder.Recorder, *store.Store) {
	t.Helper()
	dir := t.TempDir()
	rec, err := recorder.Start(dir, opts)
	check(t, err)
	t.Cleanup(func() { check(t, rec.Stop()) })
	st, err := store.Open(dir, &store.Options{ReadOnly: true})
	check(t, err)
	return rec, st
}

func collect[T any](t *testing.T, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		check(t, err)
		all = append(all, item)
	}
	return all
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// waitForTicks returns once the recorder has checked its store and tried for the CPU profiler n more
// times. It notes its overhead after each.
func waitForTicks(t *testing.T, st *store.Store, n int) {
	t.Helper()
	ticks := func() int { return len(collect(t, st.Overheads(t.Context(), store.Query{}))) }
	want := ticks() + n
	eventually(t, "the recorder's next ticks", func() bool { return ticks() >= want })
}

// spentIn returns the value of the samples that pass through a function of this package.
func spentIn(t *testing.T, st *store.Store, q store.Query, function string) (total int64) {
	t.Helper()
	p, err := st.Merge(t.Context(), q)
	if errors.Is(err, store.ErrNoData) {
		return 0
	}
	check(t, err)
	for _, s := range p.Samples {
		for call := s.Stack; call != nil; call = call.Caller {
			if slices.ContainsFunc(call.Frame.Names(), func(name string) bool { return strings.HasSuffix(name, "_test."+function) }) {
				total += s.Values[p.DefaultIndex()]
				break
			}
		}
	}
	return total
}

//go:noinline
func spin() (x uint64) {
	for range 20_000_000 {
		x = x*6364136223846793005 + 1
	}
	return x
}

func TestDefaultsRecordEveryKindAndStopLeaksNothing(t *testing.T) {
	before := runtime.NumGoroutine()
	rec, st := start(t, &recorder.Options{Labels: map[string]string{"env": "test"}, CPUInterval: 100 * time.Millisecond})
	if _, err := recorder.Start(t.TempDir(), nil); !errors.Is(err, recorder.ErrRunning) {
		t.Errorf("a second Start gave %v", err)
	}
	labelled := store.Query{Kind: store.CPU, Labels: []store.Matcher{store.LabelIs("job", "spin")}}
	eventually(t, "labelled CPU samples", func() bool {
		pprof.Do(t.Context(), pprof.Labels("job", "spin"), func(context.Context) { runtime.KeepAlive(spin()) })
		return spentIn(t, st, labelled, "spin") > 0 && len(collect(t, st.Overheads(t.Context(), store.Query{}))) > 0
	})
	<-time.After(20 * time.Millisecond) // long enough to be in the block profile
	check(t, errors.Join(rec.Stop(), rec.Stop()))
	eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= before })

	s := collect(t, st.Sessions(t.Context(), store.Query{}))[0]
	if s.Status != store.Closed || s.Labels["pid"] != strconv.Itoa(os.Getpid()) || s.Labels["go_version"] != runtime.Version() || s.Labels["env"] != "test" {
		t.Errorf("the session is %+v", s)
	}
	for _, kind := range []store.Kind{store.Heap, store.Goroutine, store.Block} {
		if s.Types[kind] == nil {
			t.Errorf("there is no %s profile", kind)
		}
	}
	for _, name := range []string{"rss", "heap", "goroutines", "gc_pause"} {
		if len(collect(t, st.Counters(t.Context(), store.Query{Type: name}))) == 0 {
			t.Errorf("there is no counter %s", name)
		}
	}
	if runtime.SetMutexProfileFraction(-1) != 0 {
		t.Error("the mutex profile was left on")
	}
}

func TestNothingNeedsARunningRecorder(t *testing.T) {
	file := t.TempDir() + "/file"
	check(t, os.WriteFile(file, nil, 0o600))
	rec, err := recorder.Start(file, nil)
	if err == nil {
		t.Fatal("a file was taken for a store")
	}
	rec.Pause()
	rec.Resume()
	recorder.Mark(nil, "m")
	recorder.Begin(nil, "m").End()
	check(t, rec.Stop())
}

var kept []byte

//go:noinline
func allocate() {
	kept = make([]byte, 16<<20)
	runtime.GC()
}

func TestASecondRecorderDoesNotCountAllocationsAgain(t *testing.T) {
	rec, st := start(t, nil)
	allocate()
	check(t, rec.Stop())
	once := spentIn(t, st, store.Query{Type: "alloc_space"}, "allocate")
	again, err := recorder.Start(st.Dir(), nil)
	check(t, errors.Join(err, again.Stop()))
	if twice := spentIn(t, st, store.Query{Type: "alloc_space"}, "allocate"); once < int64(len(kept)) || twice != once {
		t.Errorf("%d bytes became %d", once, twice)
	}
}

func pauses(t *testing.T, st *store.Store) []store.Pause {
	return collect(t, st.Pauses(t.Context(), store.Query{}))
}

func TestTheCPUProfilerIsShared(t *testing.T) {
	theirs, err := os.Create(t.TempDir() + "/cpu.pprof")
	check(t, err)
	defer theirs.Close()
	check(t, pprof.StartCPUProfile(theirs))
	rec, st := start(t, &recorder.Options{CPUInterval: 20 * time.Millisecond})
	if got := pauses(t, st); len(got) != 1 || !strings.Contains(got[0].Reason, "something else") {
		t.Errorf("the pauses are %v", got)
	}
	waitForTicks(t, st, 3)
	if stat, err := theirs.Stat(); err != nil || stat.Size() > 0 {
		t.Error("the recorder stopped somebody else's profile")
	}
	pprof.StopCPUProfile()
	eventually(t, "the pause to end", func() bool { return !pauses(t, st)[0].End.IsZero() })

	rec.Pause()
	rec.Pause()
	rec.Resume()
	check(t, pprof.StartCPUProfile(io.Discard))
	pprof.StopCPUProfile()
	rec.Resume()
	if got := pauses(t, st); len(got) != 2 || got[1].End.IsZero() || pprof.StartCPUProfile(io.Discard) == nil {
		t.Errorf("it did not take the profiler back; the pauses are %v", got)
	}
}

func TestAFullStoreMeansCountedDropsAndThenRecordingResumes(t *testing.T) {
	failures := make(chan error, 1000)
	rec, st := start(t, &recorder.Options{Store: store.Options{MaxBytes: 256 << 10}, OnError: func(err error) {
		failures <- err
		panic("a faulty callback must not end the program")
	}})
	admin, err := store.Open(st.Dir(), nil)
	check(t, err)
	defer admin.Close()
	check(t, admin.Pin(t.Context(), 1))
	for range 500 {
		recorder.Mark(nil, "filler", markers.String("text", strings.Repeat("x", 1000)))
	}
	if err := <-failures; !errors.Is(err, store.ErrFull) || rec.Dropped() < 200 {
		t.Errorf("%d were dropped, for %v", rec.Dropped(), err)
	}
	check(t, admin.Unpin(t.Context(), 1))
	eventually(t, "recording to resume", func() bool {
		recorder.Mark(markers.Text, "resumed")
		return len(collect(t, st.Markers(t.Context(), store.Query{Type: "Text"}))) > 0 &&
			len(collect(t, st.Counters(t.Context(), store.Query{Type: "dropped"}))) > 0
	})
}

func TestRecordingGoesOnWithTheSameLimitsAfterTheStoreIsDeleted(t *testing.T) {
	_, st := start(t, &recorder.Options{CPUInterval: 20 * time.Millisecond})
	admin, err := store.Open(st.Dir(), nil)
	check(t, err)
	want := store.Limits{MaxBytes: 3 << 20, MaxAge: time.Hour}
	_, err = admin.SetLimits(want)
	check(t, errors.Join(err, admin.Close()))
	waitForTicks(t, st, 2)

	check(t, os.Rename(st.Dir(), t.TempDir()+"/gone"))
	eventually(t, "a new store", func() bool {
		recorder.Mark(nil, "after")
		again, err := store.Open(st.Dir(), &store.Options{ReadOnly: true})
		return err == nil && len(collect(t, again.Markers(t.Context(), store.Query{}))) > 0
	})
	again, err := store.Open(st.Dir(), &store.Options{ReadOnly: true})
	check(t, err)
	if got, err := again.Limits(); err != nil || got != want {
		t.Errorf("the new store has the limits %+v (%v)", got, err)
	}
}

//go:noinline
func waitDeeply(depth int, until chan struct{}) {
	if depth > 0 {
		waitDeeply(depth-1, until)
	}
	<-until
}

func waitAtDepth(until chan struct{}) { waitDeeply(60, until) }

func TestWallSamplerSeesWaitingGoroutinesAndBacksOff(t *testing.T) {
	until := make(chan struct{})
	defer close(until)
	for range 3 {
		go waitAtDepth(until)
	}
	began := time.Now()
	rec, st := start(t, &recorder.Options{WallInterval: time.Microsecond, WallBudget: 0.05})
	rounds := func() int {
		return int(spentIn(t, st, store.Query{Kind: store.Wall, Type: "samples"}, "waitAtDepth") / 3)
	}
	eventually(t, "five rounds", func() bool { return rounds() >= 5 })
	check(t, rec.Stop())
	// The weights cover the time from the start to the last sample, however far it backed off.
	samples := collect(t, st.Samples(t.Context(), store.Query{}))
	first, last := samples[0].Time, samples[len(samples)-1].Time
	if each := time.Duration(spentIn(t, st, store.Query{Kind: store.Wall}, "waitAtDepth") / 3); each < last.Sub(first)-time.Millisecond || each > last.Sub(began)+time.Millisecond {
		t.Errorf("each goroutine waited %v of %v", each, last.Sub(began))
	}
	// No round costs under 10 µs, so none may follow another within 200.
	for i, s := range samples[1:] {
		if gap := s.Time.Sub(samples[i].Time); gap != 0 && gap < 200*time.Microsecond {
			t.Fatalf("two rounds are %v apart", gap)
		}
	}
}

func TestLogHandlerConforms(t *testing.T) {
	_, st := start(t, nil)
	slogtest.Run(t, func(*testing.T) slog.Handler { return recorder.LogHandler(nil) }, func(t *testing.T) map[string]any {
		all := collect(t, st.Markers(t.Context(), store.Query{}))
		m := all[len(all)-1]
		result := map[string]any{slog.TimeKey: m.Start, slog.LevelKey: m.Name}
		if attr(m, "untimed") == "true" {
			delete(result, slog.TimeKey)
		}
		for _, a := range m.Attrs {
			group, path := result, strings.Split(a.Key, ".")
			for _, name := range path[:len(path)-1] {
				if group[name] == nil {
					group[name] = map[string]any{}
				}
				group = group[name].(map[string]any)
			}
			group[path[len(path)-1]] = a.Value.String()
		}
		return result
	})
}

func TestRepeatedLogKeysAreAllKept(t *testing.T) {
	_, st := start(t, nil)
	slog.New(recorder.LogHandler(nil)).With("msg#2", "b").Info("a", "msg", "c", "msg", "d")
	if got := fmt.Sprint(lastMarkers(t, st)["INFO"].Attrs); got != "[{msg a} {msg#2 b} {msg#3 c} {msg#4 d}]" {
		t.Errorf("got %s", got)
	}
}

func TestProfilesOfWaitingLeaveOutTheRecorder(t *testing.T) {
	rec, st := start(t, &recorder.Options{
		CPUInterval: 20 * time.Millisecond, WallInterval: 20 * time.Millisecond, Store: store.Options{SyncInterval: 20 * time.Millisecond},
	})
	waitForTicks(t, st, 5)
	rec.Pause()
	<-time.After(20 * time.Millisecond) // long enough to be in the block profile
	check(t, rec.Stop())
	for _, kind := range []store.Kind{store.Block, store.Goroutine, store.Wall} {
		tree, err := st.CallTree(t.Context(), store.Query{Kind: kind})
		check(t, err)
		var path []string
		for _, call := range tree.Calls {
			name := tree.Sites[call.Site].Function
			path = append(path[:call.Depth], name)
			// A program's own call may wait in the recorder, and the block profile has earlier tests.
			ofProgram := slices.ContainsFunc(path, func(f string) bool { return strings.HasPrefix(f, "testing.") || strings.Contains(f, "_test.") })
			if !ofProgram && (strings.Contains(name, "/profstore/") || strings.Contains(name, "profileWriter")) {
				t.Errorf("the %s profile has %q", kind, path)
			}
		}
	}
}

func TestLongLogTextIsCutAtACharacterAndSaysSo(t *testing.T) {
	_, st := start(t, nil)
	log := slog.New(recorder.LogHandler(slog.LevelWarn))
	log.Info("below the level")
	log.Warn(strings.Repeat("日", 10_000), "took", time.Second)
	got := collect(t, st.Markers(t.Context(), store.Query{}))
	if text := got[0].Attrs[0].Value.String(); len(got) != 1 || !utf8.ValidString(text) || !strings.HasSuffix(text, "[21810 more bytes]") ||
		got[0].Attrs[1] != markers.Duration("took", time.Second) {
		t.Errorf("got %d markers, and the first ends in %q", len(got), text[len(text)-30:])
	}
}

func TestMiddlewareRecordsEachRequestByItsPattern(t *testing.T) {
	_, st := start(t, nil)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.WriteString(w, "four")
		w.(http.Flusher).Flush()
	})
	mux.HandleFunc("/abort", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.HandleFunc("/debug/pprof/profile", httppprof.Profile)
	server := httptest.NewServer(recorder.Middleware(mux))
	for _, path := range []string{"/abort", "/orders/7?token=secret", "/debug/pprof/profile?seconds=1"} {
		if response, err := server.Client().Get(server.URL + path); err == nil {
			_, err = io.Copy(io.Discard, response.Body)
			check(t, errors.Join(err, response.Body.Close()))
		}
	}
	server.Close()
	var got []string
	for _, m := range collect(t, st.Markers(t.Context(), store.Query{Type: "HTTP"})) {
		if line := m.Name; m.Phase == markers.End {
			for _, a := range m.Attrs[1:min(len(m.Attrs), 3)] {
				line += " " + a.Key + "=" + a.Value.String()
			}
			got = append(got, line)
		}
	}
	want := []string{"/abort path=/abort panicked=true", "GET /orders/{id} path=/orders/7 status=418", "/debug/pprof/profile path=/debug/pprof/profile status=200"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestMarkAllocatesNothing(t *testing.T) {
	start(t, nil)
	if n := testing.AllocsPerRun(2000, func() {
		recorder.Mark(nil, "m", markers.Int("n", 1))
		recorder.Begin(markers.Text, "m", markers.String("name", "x")).End(markers.Bool("ok", true))
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestStartWorksAfterAStopDuringAPanicThatWasRecovered(t *testing.T) {
	rec, st := start(t, nil)
	func() {
		defer func() { _ = recover() }()
		defer func() { check(t, rec.Stop()) }()
		panic("survived")
	}()
	again, err := recorder.Start(st.Dir(), nil)
	check(t, errors.Join(err, again.Stop()))
	if got := collect(t, st.Sessions(t.Context(), store.Query{Status: store.Closed})); len(got) != 2 {
		t.Errorf("%d sessions are closed", len(got))
	}
}

func TestStopKeepsAMutexFractionThatTheProgramSetMeanwhile(t *testing.T) {
	rec, _ := start(t, nil)
	runtime.SetMutexProfileFraction(5)
	check(t, rec.Stop())
	if got := runtime.SetMutexProfileFraction(0); got != 5 {
		t.Errorf("the fraction is %d", got)
	}
}

func TestALostMetaFileDoesNotSplitTheSession(t *testing.T) {
	rec, st := start(t, &recorder.Options{CPUInterval: 20 * time.Millisecond})
	check(t, os.Remove(st.Dir()+"/meta"))
	eventually(t, "the file to be restored", func() bool {
		_, err := os.Stat(st.Dir() + "/meta")
		return err == nil
	})
	check(t, rec.Stop())
	if got := collect(t, st.Sessions(t.Context(), store.Query{})); len(got) != 1 {
		t.Errorf("there are %d sessions", len(got))
	}
}

func TestMiddlewareTellsAStreamingHandlerThatItsClientLeft(t *testing.T) {
	told := make(chan bool, 1)
	server := httptest.NewServer(recorder.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		defer close(told)
		left := w.(interface{ CloseNotify() <-chan bool }).CloseNotify()
		w.(http.Flusher).Flush()
		told <- <-left
	})))
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	check(t, err)
	check(t, response.Body.Close())
	if !<-told {
		t.Error("the handler was not told")
	}
}

package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var (
	queryType = markers.MustRegister(markers.Schema{
		Name:   "Query",
		Fields: []markers.Field{{Key: "table", Format: markers.FormatString}, {Key: "rows", Format: markers.FormatInteger}},
	})
	mainThread = &store.Thread{Name: "main", ID: 7, Main: true, PID: 7, ProcessName: "api", ProcessType: "default"}
	worker     = &store.Thread{Name: "worker", ID: 8, PID: 7}
	heapBytes  = &store.Counter{Name: "heap", Unit: "bytes", Category: "Memory", Description: "in use", PID: 7}
	wallTime   = &store.Sampling{Kind: store.Wall, Types: []store.ValueType{{Name: "samples", Unit: "count"}, cpuTime}, DefaultType: "samples", Interval: time.Millisecond}
)

func millis(n int) time.Time { return at(0).Add(time.Duration(n) * time.Millisecond) }

func everyEvent() *store.Timeline {
	native := &store.Frame{Mapping: &store.Mapping{File: "libc.so", BuildID: "ab", Limit: 0x9000}, Address: 0x1234}
	label := &store.Frame{Category: "JS", Lines: []store.Line{{Function: "render", File: "app.js", Line: 3, Column: 9}}}
	stack := store.NewStack(label, native)
	return &store.Timeline{
		Samples: []store.TimedSample{
			{Sampling: wallTime, Time: millis(1), Thread: mainThread, Stack: stack, Values: []int64{1, 900}},
			{Sampling: wallTime, Time: millis(2), Thread: worker, Values: []int64{2, 0}, Labels: []store.Label{{Key: "job", Value: "x"}}},
		},
		Markers: []store.Marker{
			{Name: "bare", Start: millis(1)},
			{Type: queryType, Name: "select", Category: "DB", Phase: markers.Interval, Start: millis(2), End: millis(9), Thread: worker, Stack: stack,
				Attrs: []markers.Attr{markers.String("table", "users"), markers.Int("rows", 3), markers.Bool("undeclared", true)}},
			{Type: markers.Text, Name: "half", Phase: markers.Start, Start: millis(3), Attrs: []markers.Attr{markers.String("name", "\xff")}},
			{Name: "half", Phase: markers.End, End: millis(4)},
			{Name: "exact", Phase: markers.End, Start: millis(1), End: millis(5)},
		},
		Counters:  []store.CounterValue{{Counter: heapBytes, Time: millis(1), Value: 1 << 40, Changes: 5}, {Counter: heapBytes, Time: millis(2), Value: -0.25}},
		Overheads: []store.Overhead{{Time: millis(3), PID: 7, Interval: 1, Locking: 2, Cleaning: 3, Counters: 4, Threads: 5}},
		Pauses:    []store.Pause{{Reason: "collecting", Start: millis(4), End: millis(6)}, {Reason: "stopped", Start: millis(7)}},
	}
}

func timelineOf(t *testing.T, st *store.Store, q store.Query) *store.Timeline {
	t.Helper()
	ctx := t.Context()
	got := &store.Timeline{
		Samples: collect(t, st.Samples(ctx, q)), Markers: collect(t, st.Markers(ctx, q)), Counters: collect(t, st.Counters(ctx, q)),
		Pauses: collect(t, st.Pauses(ctx, q)), Overheads: collect(t, st.Overheads(ctx, q)),
	}
	events := reflect.ValueOf(got).Elem()
	for sort := range events.NumField() {
		for i := range events.Field(sort).Len() {
			events.Field(sort).Index(i).FieldByName("Origin").SetZero()
		}
	}
	return got
}

func wantTimeline(t *testing.T, st *store.Store, q store.Query, want *store.Timeline) {
	t.Helper()
	if got := timelineOf(t, st, q); !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestEventsComeBackAsTheyWereWritten(t *testing.T) {
	t.Parallel()
	st, want := newStore(t, 0), everyEvent()
	live := start(t, st, named("api"))
	for _, v := range want.Samples {
		check(t, live.WriteSample(v))
	}
	for _, v := range want.Markers {
		check(t, live.WriteMarker(v))
	}
	for _, v := range want.Counters {
		check(t, live.WriteCounter(v))
	}
	check(t, errors.Join(live.WriteOverhead(want.Overheads[0]), live.WriteTimeline(&store.Timeline{Pauses: want.Pauses})))
	wantTimeline(t, reader(t, st.Dir()), store.Query{}, want)
	check(t, live.Close())

	packed := start(t, st, imported("api")) // in the same chunk, whose definitions it resumes
	check(t, errors.Join(packed.WriteTimeline(want), packed.Close()))
	wantTimeline(t, st, store.Query{Sessions: []store.SessionID{packed.ID()}}, want)
	if s := sessionsOf(t, st)[1]; s.Samples != 2 || s.Markers != 5 || s.Counters != 2 || !slices.Equal(s.MarkerTypes, []string{"Query", "Text"}) ||
		!s.Start.Equal(millis(1)) || !s.End.Equal(millis(9)) || statsOf(t, st).Chunks != 1 {
		t.Errorf("the session is %+v", s)
	}
}

func TestAppendSessionCopiesEveryRecord(t *testing.T) {
	t.Parallel()
	from, to := newStore(t, 0), newStore(t, 0)
	source := start(t, from, named("api"))
	write(t, source, allocatedAt(1, 100))
	write(t, source, allocatedAt(2, 150))
	check(t, errors.Join(source.WriteTimeline(everyEvent()), errorOf(source.Append([]byte("raw")))))
	target := start(t, to, named("copy"))
	check(t, target.WriteSample(store.TimedSample{Time: at(-1), Stack: stackOf("other;ids")}))
	check(t, target.AppendSession(t.Context(), from, source.ID()))
	wantTimeline(t, to, store.Query{Since: at(0)}, everyEvent())
	wantTotal(t, to, store.Query{Kind: store.Heap, Since: at(2)}, 50)
	if raw := collect(t, to.RawBlocks(t.Context(), store.Query{})); len(raw) != 1 || string(raw[0].Data) != "raw" {
		t.Errorf("the raw blocks are %v", raw)
	}
	check(t, source.AppendSession(t.Context(), from, source.ID()))
	wantTotal(t, from, store.Query{Kind: store.Heap}, 300)
	wantError(t, target.AppendSession(t.Context(), from, 9), store.ErrNoSession)
}

func TestSamplesAddUpByThreadLabelAndMillisecond(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	s := start(t, st, named("api"))
	check(t, s.WriteTimeline(everyEvent()))
	wantAnswer(t, st, store.Query{}, stacks{"render;libc.so+0x1234": 1, "": 2})
	wantTotal(t, st, store.Query{Type: "cpu"}, 900)
	wantTotal(t, st, store.Query{Since: millis(1), Until: millis(2)}, 1)
	wantTotal(t, st, store.Query{Since: millis(3)}, 0)
	wantTotal(t, st, matching(t, "job=x"), 2)
	for _, thread := range []string{"worker", "8", "7/8"} {
		wantTotal(t, st, store.Query{Thread: thread}, 2)
		wantSessions(t, st, store.Query{Thread: thread}, s.ID())
	}
	wantSessions(t, st, store.Query{Thread: "nobody"})

	// Profiles and samples of one kind and type add up.
	write(t, s, profileOf(store.Wall, store.ValueType{Name: "cpu", Unit: "microseconds"}, 5, stacks{"main": 1}))
	wantTotal(t, st, store.Query{}, 1900)
	wantTotal(t, st, store.Query{Type: "cpu", Thread: "main"}, 900)
	// A preferred kind counts only in the window that holds it.
	check(t, s.WriteSample(store.TimedSample{Time: at(9), Values: []int64{77}}))
	wantTotal(t, st, store.Query{}, 77)
	wantTotal(t, st, store.Query{Until: at(1)}, 3)
}

func TestAnIntervalIsInEveryWindowThatItTouches(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	check(t, start(t, st, imported("api")).WriteTimeline(everyEvent()))
	got := timelineOf(t, st, store.Query{Since: millis(8), Until: millis(9)})
	if len(got.Markers) != 1 || got.Markers[0].Name != "select" || len(got.Pauses) != 1 || got.Pauses[0].Reason != "stopped" {
		t.Errorf("got %+v", got)
	}
}

func TestSpanPairsItsHalves(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	span := start(t, st, named("api")).Begin(queryType, "select", markers.String("table", "users"))
	check(t, span.End(markers.Int("rows", 2)))
	got := collect(t, st.Markers(t.Context(), store.Query{}))
	if len(got) != 2 || got[0].Phase != markers.Start || got[1].Phase != markers.End || !got[1].Start.Equal(got[0].Start) ||
		got[1].End.Before(got[1].Start) || time.Since(got[0].Start).Abs() > time.Minute {
		t.Errorf("got %+v", got)
	}
}

func TestRepeatedSampleSurvivesAChangeOfChunk(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	s := start(t, st, named("api"))
	wantError(t, s.RepeatSample(worker, millis(0)), store.ErrNoSample)
	check(t, s.WriteSample(store.TimedSample{Sampling: wallTime, Time: millis(1), Thread: worker, Stack: stackOf("main;sleep"), Values: []int64{1, 50}}))
	check(t, s.RepeatSample(worker, millis(2)))
	fill(t, s, 2*smallBudget)
	check(t, s.RepeatSample(worker, millis(3), 1, 7))
	wantAnswer(t, st, store.Query{Type: "cpu", Thread: "worker"}, stacks{"main;sleep": 7})
}

func TestLevelsAndOpenPausesOutliveTheirChunk(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	s := start(t, st, named("api"))
	check(t, errors.Join(s.WriteCounter(store.CounterValue{Counter: heapBytes, Time: at(1), Value: 5}), s.Pause("busy"), s.Pause("busy")))
	for _, bytes := range []int{smallBudget / 8, 2 * smallBudget} { // before eviction, and after
		fill(t, s, bytes)
		got := timelineOf(t, st, store.Query{})
		if len(got.Counters) != 1 || got.Counters[0].Value != 5 || !got.Counters[0].Time.Equal(at(1)) || len(got.Pauses) != 1 || !got.Pauses[0].End.IsZero() {
			t.Fatalf("got %+v", got)
		}
	}
	check(t, errors.Join(s.Resume("busy"), s.Resume("busy")))
	if got := timelineOf(t, st, store.Query{}).Pauses; len(got) != 1 || got[0].End.IsZero() {
		t.Errorf("got %+v", got)
	}
}

func TestTwoVersionsOfATypeAndHundredsOfTypesLiveSideBySide(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	s := start(t, st, named("api"))
	for i := range 300 {
		typ, err := markers.NewType(markers.Schema{Name: fmt.Sprint("T", i/2), Fields: []markers.Field{{Key: fmt.Sprint("k", i)}}})
		check(t, errors.Join(err, s.Mark(typ, "m", markers.Int(fmt.Sprint("k", i), i))))
	}
	got := collect(t, st.Markers(t.Context(), store.Query{Type: "T140"}))
	if len(got) != 2 || got[0].Attrs[0] != markers.Int("k280", 280) || got[1].Type.Schema().Fields[0].Key != "k281" {
		t.Errorf("got %+v", got)
	}
}

// longSession has a marker and a sample each 10 ms for 200 s, and one rare marker at 123 s.
func longSession(t *testing.T) *store.Store {
	t.Helper()
	st := newStore(t, 4<<20)
	s := start(t, st, named("api"))
	for ms := 0; ms < 200_000; ms += 10 {
		check(t, s.WriteMarker(store.Marker{Type: queryType, Name: "select", Start: millis(ms), Attrs: []markers.Attr{markers.Int("rows", ms)}}))
		check(t, s.WriteSample(store.TimedSample{Time: millis(ms), Stack: stackOf("main;f")}))
		if ms == 123_000 {
			check(t, s.WriteMarker(store.Marker{Type: markers.Text, Name: "rare", Start: millis(ms)}))
		}
	}
	check(t, st.Close())
	return st
}

func TestRareTypeAndShortWindowReadOnlyTheirChunks(t *testing.T) {
	t.Parallel()
	dir := longSession(t).Dir()
	if chunks := statsOf(t, reader(t, dir)).Chunks; chunks < 5 {
		t.Fatalf("only %d chunks", chunks)
	}
	for _, c := range []struct {
		q    store.Query
		want int
	}{{store.Query{Type: "Text"}, 1}, {window(50, 51), 100}, {store.Query{Type: "Absent"}, 0}} {
		st, holders := reader(t, dir), map[uint32]bool{}
		got := collect(t, st.Markers(t.Context(), c.q))
		for _, m := range got {
			holders[uint32(m.Index.Chunk())] = true
		}
		if len(got) != c.want || st.ChunkReads() != uint64(len(holders)) {
			t.Errorf("%+v: %d markers in %d chunks, and %d chunks read", c.q, len(got), len(holders), st.ChunkReads())
		}
	}
	st := reader(t, dir)
	if tree, err := st.CallTree(t.Context(), store.Query{Since: millis(50_000), Until: millis(50_001)}); err != nil || tree.Total != 1 || st.ChunkReads() != 1 {
		t.Errorf("one millisecond gave %+v, %v, from %d chunks", tree, err, st.ChunkReads())
	}
}

func TestDiscardBeforeKeepsEverythingFromThenOn(t *testing.T) {
	t.Parallel()
	st := open(t, longSession(t).Dir(), nil)
	freed, err := st.DiscardBefore(t.Context(), at(150))
	check(t, err)
	wantTotal(t, st, store.Query{Since: at(150)}, 5000)
	if wantTotal(t, st, store.Query{Until: at(60)}, 0); freed.Chunks == 0 {
		t.Error("nothing was freed")
	}
}

func TestWritingAnEventAllocatesNothing(t *testing.T) {
	s := start(t, newStore(t, 0), named("api"))
	stack, table := stackOf(strings.Repeat("f;", 30)), strings.Repeat("x", 5)
	for name, emit := range map[string]func() error{
		"mark": func() error {
			return s.Mark(queryType, "select", markers.String("table", table), markers.Int("rows", 3))
		},
		"span": func() error {
			return s.Begin(queryType, "select", markers.String("table", table)).End(markers.Int("rows", 3))
		},
		"marker": func() error {
			return s.WriteMarker(store.Marker{Type: queryType, Name: "select", Thread: worker, Stack: stack, Attrs: []markers.Attr{markers.Float("x", 1)}})
		},
		"sample": func() error {
			return s.WriteSample(store.TimedSample{Sampling: wallTime, Thread: worker, Stack: stack, Values: []int64{1, 2}, Labels: []store.Label{{Key: "k", Value: table}}})
		},
		"repeat": func() error {
			return errors.Join(s.WriteSample(store.TimedSample{Thread: mainThread}), s.RepeatSample(mainThread, time.Time{}, 2))
		},
		"counter": func() error { return s.WriteCounter(store.CounterValue{Counter: heapBytes, Value: 3}) },
	} {
		if n := testing.AllocsPerRun(200, func() { check(t, emit()) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func TestInvalidEventsAreRefusedAndLeaveTheChunkSound(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	s := start(t, st, named("api"))
	for _, err := range []error{
		s.WriteMarker(store.Marker{Phase: 9}),
		s.WriteMarker(store.Marker{Type: queryType, Name: "select", Thread: worker, Stack: &store.Stack{}}),
		s.WriteMarker(store.Marker{Start: time.Unix(-5, 0)}),
		s.WriteSample(store.TimedSample{Values: []int64{1, 2}}),
		s.WriteSample(store.TimedSample{Sampling: &store.Sampling{Kind: store.Heap, Types: []store.ValueType{inUse}}}),
		s.WriteCounter(store.CounterValue{}),
		s.WriteTimeline(&store.Timeline{Markers: []store.Marker{{Name: "good"}, {Phase: 9}}}),
	} {
		wantError(t, err, store.ErrInvalid)
	}
	check(t, s.WriteTimeline(everyEvent()))
	wantTimeline(t, st, store.Query{}, everyEvent())
}

func TestTimelineTornByPowerLossIsInvisible(t *testing.T) {
	t.Parallel()
	st, r := open(t, t.TempDir(), &store.Options{SyncInterval: time.Hour}), seeded(1)
	s := start(t, st, imported("api"))
	check(t, errors.Join(s.Mark(nil, "synced"), s.Sync()))
	var large store.Timeline
	for i := range 30_000 {
		large.Markers = append(large.Markers, store.Marker{Name: "m", Start: millis(i), Attrs: []markers.Attr{markers.String("k", noise(r))}})
	}
	check(t, s.WriteTimeline(&large))

	dir := filepath.Join(t.TempDir(), "after")
	check(t, os.CopyFS(dir, os.DirFS(st.Dir())))
	end := statsOf(t, st).End
	f, err := os.OpenFile(filepath.Join(dir, "chunks", fmt.Sprintf("%010d.chunk", end.Chunk())), os.O_WRONLY, 0)
	check(t, err)
	check(t, errors.Join(errorOf(f.WriteAt(make([]byte, 4096), int64(end.Offset())-4096)), f.Close()))

	for _, opts := range []*store.Options{{ReadOnly: true}, nil} { // before recovery, and after
		count := 0
		for _, err := range open(t, dir, opts).Markers(t.Context(), store.Query{}) {
			if err == nil {
				count++
			}
		}
		if count != 1 {
			t.Errorf("%+v: %d markers are visible", opts, count)
		}
	}
}

func TestFollowerSeesEachMarkerOnceAcrossChunksAndRestarts(t *testing.T) {
	t.Parallel()
	dir := newStore(t, 8<<20).Dir()
	const runs, each = 3, 4000
	var writers sync.WaitGroup
	defer writers.Wait()
	writers.Go(func() {
		for run := range runs {
			st, err := store.Open(dir, nil)
			if err != nil {
				t.Error(err)
				return
			}
			s, err := st.StartSession(named("api"))
			for i := 0; i < each && err == nil; i++ {
				err = s.Mark(queryType, "select", markers.Int("rows", run*each+i), markers.String("table", "a table with a long name"))
				time.Sleep(time.Duration(i%1000/999) * 30 * time.Millisecond)
			}
			if err := errors.Join(err, st.Close()); err != nil {
				t.Error(err)
			}
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var next int64
	for m, err := range reader(t, dir).FollowMarkers(ctx, store.Query{Name: "api"}) {
		if errors.Is(err, context.Canceled) {
			break
		}
		if check(t, err); m.Attrs[0].Value.Int64() != next {
			t.Fatalf("got %v, want %d", m.Attrs, next)
		}
		if next++; next == runs*each {
			time.AfterFunc(300*time.Millisecond, cancel) // time for a repeat to show
		}
	}
}

func TestEventsAndProfilesFromManyGoroutinesAllArrive(t *testing.T) {
	t.Parallel()
	st := newStore(t, 8<<20)
	s := start(t, st, named("api"))
	n := testenv.Rounds(3000, 600)
	var wg sync.WaitGroup
	for _, emit := range []func(i int) error{
		func(i int) error { return s.Mark(queryType, fmt.Sprint("name", i%50), markers.Int("rows", i)) },
		func(i int) error {
			return s.WriteMarker(store.Marker{Name: "m", Stack: stackOf(fmt.Sprint("main;m", i))})
		},
		func(i int) error {
			return s.WriteSample(store.TimedSample{Sampling: wallTime, Stack: stackOf(fmt.Sprint("main;s", i))})
		},
		func(i int) error { return s.WriteCounter(store.CounterValue{Counter: heapBytes, Value: float64(i)}) },
		func(i int) error { return errorOf(s.WriteProfile(allocatedAt(i, int64(i+1)))) },
	} {
		wg.Go(func() {
			for i := range n {
				if err := emit(i); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	if got := timelineOf(t, st, store.Query{}); len(got.Markers) != 2*n || len(got.Samples) != n || len(got.Counters) != n {
		t.Errorf("got %d markers, %d samples and %d values", len(got.Markers), len(got.Samples), len(got.Counters))
	}
	wantTotal(t, st, store.Query{Kind: store.Heap}, int64(n))
}

func TestFollowerSeesNoCarriedLevelTwice(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	s := start(t, st, named("api"))
	set := func(v float64) { check(t, s.WriteCounter(store.CounterValue{Counter: heapBytes, Value: v})) }
	set(1)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	want := 1.0
	for v, err := range st.FollowCounters(ctx, store.Query{}) {
		if check(t, err); v.Value != want {
			t.Fatalf("got %v, want %v", v.Value, want)
		}
		if want++; want > 3 {
			break
		}
		fill(t, s, 2*smallBudget) // which carries the level on, and evicts its first copy
		set(want)
	}
}

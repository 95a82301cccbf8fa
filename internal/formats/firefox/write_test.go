package firefox

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func exportOf(recordings ...*Recording) *Export {
	return &Export{Kind: store.Wall, Type: store.ValueType{Name: "samples", Unit: "count"}, Recordings: recordings}
}

func written(tb testing.TB, e *Export) []byte {
	tb.Helper()
	var out bytes.Buffer
	if err := Write(&out, e); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func checkRoundTrip(t *testing.T, r *Recording) {
	t.Helper()
	again := mustParse(t, written(t, exportOf(r)))
	events := func(r *Recording) []string { return slices.Sorted(slices.Values(describe(&r.Timeline))) }
	sameLines(t, events(again), events(r))
	types := map[markers.ID]bool{}
	for _, m := range r.Timeline.Markers {
		types[m.Type.ID()] = true
	}
	for _, m := range again.Timeline.Markers {
		if !types[m.Type.ID()] {
			t.Fatalf("a schema became %+v", m.Type.Schema())
		}
	}
}

func TestRoundTripKeepsEveryEvent(t *testing.T) {
	for _, name := range []string{"gecko.json", "processed.json"} {
		t.Run(name, func(t *testing.T) { checkRoundTrip(t, mustParse(t, fixture(t, name))) })
	}
}

func TestRoundTripOfRealRecordings(t *testing.T) {
	for _, name := range []string{
		"gecko/firefox115-baseprofiler-only.json.gz", "gecko/firefox115-compute.json.gz", "gecko/firefox153-compute.json.gz",
		"firefox-processed/v41-samply-ls.json", "firefox-processed/v49-unsymbolicated.json",
		"firefox-processed/v51-symbolicated.json", "firefox-processed/v70-firefox153-compute.json.gz",
	} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			if testing.Short() && strings.Contains(name, "compute") {
				t.Skip("the recording is large")
			}
			data, err := os.ReadFile(testenv.Corpus(t, "files", name))
			if unzipped, notGzip := gzip.NewReader(bytes.NewReader(data)); notGzip == nil {
				data, err = io.ReadAll(unzipped)
			}
			if err != nil {
				t.Fatal(err)
			}
			checkRoundTrip(t, thinned(mustParse(t, data)))
		})
	}
}

// thinned keeps some markers of each name and type on each thread, and some samples of each thread.
// The rest are much alike, and would take seconds.
func thinned(r *Recording) *Recording {
	type sort struct {
		thread *store.Thread
		of     *markers.Type
		name   string
	}
	seen := map[sort]int{}
	isSpare := func(s sort) bool {
		seen[s]++
		return seen[s] > 20 && seen[s]%20 != 0
	}
	t := &r.Timeline
	t.Markers = slices.DeleteFunc(t.Markers, func(m store.Marker) bool { return isSpare(sort{m.Thread, m.Type, m.Name}) })
	t.Samples = slices.DeleteFunc(t.Samples, func(s store.TimedSample) bool { return isSpare(sort{thread: s.Thread}) })
	return r
}

// viewed is an export as the Profiler would see it.
type viewed struct {
	Meta struct {
		MarkerSchema []map[string]any
	}
	Shared  struct{ StringArray []string }
	Threads []struct {
		PID     string
		Samples struct {
			Weight     []float64
			WeightType string
		}
		Markers struct{ Data []map[string]any }
	}
}

func view(t *testing.T, e *Export) (v viewed) {
	t.Helper()
	if err := json.Unmarshal(written(t, e), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestFirefoxPayloadsGoBackAsTheProfilerExpectsThem(t *testing.T) {
	v := view(t, exportOf(mustParse(t, fixture(t, "gecko.json"))))
	load, network := v.Threads[0].Markers.Data[0], v.Threads[1].Markers.Data[0]
	if index, _ := load["what"].(float64); v.Shared.StringArray[int(index)] != "a page" {
		t.Errorf("the unique string is %v", load["what"])
	}
	if network["responseStart"] != 204.5 { // the file starts at the whole millisecond of its first event
		t.Errorf("the request is %v", network)
	}
	schemas := string(encode(v.Meta.MarkerSchema))
	for text, want := range map[string]bool{
		`"name":"Network"`: false, `"isStackBased":true`: true, `"containsPII":["url"]`: true, `"display":[]`: true,
		`"description":"Note: one; two"`: true, `"format":{"columns"`: true,
	} {
		if strings.Contains(schemas, text) != want {
			t.Errorf("%s: want %v in %s", text, want, schemas)
		}
	}
}

func TestOwnTypesThatClashStayApart(t *testing.T) {
	r, thread := &Recording{}, &store.Thread{Name: "main"}
	for i, s := range []markers.Schema{
		{Name: "Query", TableLabel: "{marker.data.type}", Fields: []markers.Field{{Key: "type"}}},
		{Name: "Query", Fields: []markers.Field{{Key: "type", Format: "unique-string"}}},
		{Name: "Query (2)"},
		{Name: "Network", Fields: []markers.Field{{Key: "cause"}}},
	} {
		own, err := markers.NewType(s)
		if err != nil {
			t.Fatal(err)
		}
		r.Timeline.Markers = append(r.Timeline.Markers, store.Marker{
			Type: own, Name: "m", Category: "App", Thread: thread, Phase: markers.End, Start: base, End: base.Add(time.Duration(i + 1)),
			Attrs: []markers.Attr{markers.String("type", "select"), markers.String("cause", "user"), markers.Int("type_", 1), markers.Int("startTime", 3)},
		})
	}
	checkRoundTrip(t, r)
	v := view(t, exportOf(r))
	for i, want := range []string{"Query", "Query (2)", "Query (2) (2)", "Network (2)"} {
		if schema, payload := v.Meta.MarkerSchema[i], v.Threads[0].Markers.Data[i]; schema["name"] != want || payload["type"] != want {
			t.Errorf("want %s: schema %v, payload %v", want, schema, payload)
		}
	}
	if first := v.Meta.MarkerSchema[0]; first["tableLabel"] != "{marker.data.type_}" || string(encode(first["display"])) != `["marker-chart","marker-table"]` {
		t.Errorf("a type with no locations became %v", first)
	}
}

func TestSessionsWithOneProcessIDStayApart(t *testing.T) {
	r := mustParse(t, fixture(t, "gecko.json"))
	var pids []string
	for _, thread := range view(t, exportOf(r, r)).Threads {
		pids = append(pids, thread.PID)
	}
	if want := []string{"10", "30", "10.1", "30.1"}; !slices.Equal(pids, want) {
		t.Errorf("got %v, want %v", pids, want)
	}
}

func TestTimeIsWeighedInMillisecondsAndInlinedCallsKeepTheirOrder(t *testing.T) {
	delay := store.ValueType{Name: "delay", Unit: "microseconds"}
	e := &Export{Kind: store.Block, Type: delay, Recordings: []*Recording{{Timeline: store.Timeline{Samples: []store.TimedSample{{
		Sampling: &store.Sampling{Kind: store.Block, Types: []store.ValueType{{Name: "contentions"}, delay}},
		Time:     base, Values: []int64{9, 1501},
		Stack: store.NewStack(&store.Frame{Lines: []store.Line{{Function: "inner"}, {Function: "outer"}}}),
	}}}}}}
	if s := view(t, e).Threads[0].Samples; s.WeightType != "tracing-ms" || !slices.Equal(s.Weight, []float64{1.501}) {
		t.Errorf("got %+v", s)
	}
	sameLines(t, describe(&mustParse(t, written(t, e)).Timeline), []string{"sample 0s 0/0/events block[delay/nanoseconds]=[1501000] [outer;inner]"})
}

package firefox

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestGeckoRecordingWithAGrandchild(t *testing.T) {
	r := mustParse(t, fixture(t, "gecko.json"))
	const parent = "10/10/GeckoMain wall[samples/count cpu/nanoseconds]="
	sameLines(t, describe(&r.Timeline), []string{
		"sample 1.5ms " + parent + "[1 0] [(root)#Other;libxul.so+0x300;draw@https://example.org/a.js:9:5#JavaScript]",
		"sample 3.5ms " + parent + "[1 250000] [(root)#Other;0x9000]",
		"sample 5.5ms " + parent + "[1 0] []",
		"sample 7.5ms " + parent + "[1 0] [(root)#Other;(root scope) https://example.org/a.js@https://example.org/a.js:1:1;Wait for localhost:8080]",
		"sample 201.5ms 30/31/Socket wall[samples/count]=[1] [0x1100]",
		`marker 1.5ms - start 10/10/GeckoMain "load" #JavaScript Load[{what a page} {flow f00d} {rows [["x"]]} {page https://example.org/secret} {spare 18446744073709551615}] [(root)#Other;libxul.so+0x300]`,
		`marker - 4.5ms end 10/10/GeckoMain "load" #JavaScript [] []`,
		`marker 6.5ms - instant 10/10/GeckoMain "load" #Other UserTiming[{name a page}] []`,
		`marker 202.5ms 206.5ms interval 30/31/Socket "Load 1: https://example.org/secret" #Network Network[{id 1} {pri 0} {status STATUS_STOP} {URI https://example.org/secret} {startTime 0s} {endTime 4ms} {responseStart 3ms}] []`,
		`marker 207.5ms 208.5ms interval 30/31/Socket "GCSlice" #Other GCSlice[{timings {"phase_times":{"mark":500},"slice":1}}] []`,
		"counter 1.5ms {malloc Memory Allocated bytes 10} 100 4",
		"counter 2.5ms {malloc Memory Allocated bytes 10} 70 0",
		"pause 8.5ms 9.5ms collecting",
		"pause 10.5ms - profiler-paused",
		"overhead 1.5ms 10 0s [1µs 2µs 3µs 4µs]",
		"overhead 3.5ms 10 2ms [500ns 0s 0s 0s]",
	})
	native := r.Timeline.Samples[0].Stack.Caller
	if r.Name != "Firefox" || native.Frame.Lines != nil || native.Frame.Mapping.BuildID != "000102030405060708090a0b0c0d0e0f10111213" {
		t.Errorf("name %q, frame %+v in %+v", r.Name, native.Frame, native.Frame.Mapping)
	}
	if native != r.Timeline.Markers[0].Stack {
		t.Error("a sample and a marker do not share their stack")
	}
}

func TestSchemasKeepWhatIsUnknown(t *testing.T) {
	all := mustParse(t, fixture(t, "gecko.json")).Timeline.Markers
	want := markers.Schema{
		Name: "Load", TableLabel: "{marker.data.what}", Locations: []markers.Location{"marker-table", "timeline-future"},
		Fields: []markers.Field{
			{Key: "what", Label: "What", Format: "unique-string", Searchable: true},
			{Key: "flow", Format: "flow-id", Hidden: true},
			{Key: "rows", Format: `{"type":"table","columns":[{"type":"string"}]}`},
			{Key: "page", Format: "url"},
		},
		Static: []markers.StaticRow{{Label: "Note", Value: "one"}, {Label: "Description", Value: "two"}},
		Extra:  `{"isStackBased":true,"profstoreFields":{"what":{"containsPII":["url"]}}}`,
	}
	if got := all[0].Type.Schema(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if network := all[3].Type; network.Field("URI").Format != markers.FormatURL || len(network.Schema().Locations) > 0 {
		t.Errorf("Network has the schema %+v", network.Schema())
	}
}

func TestProcessedRecordingWithWeightsAndInlining(t *testing.T) {
	const main = "1000000000012/12/main"
	sameLines(t, describe(&mustParse(t, fixture(t, "processed.json")).Timeline), []string{
		"sample 1ms " + main + " wall[samples/count]=[1000] [a.out+0x10#User;outer@a.c:4:0#User;inner@a.c:8:0#User]",
		"sample 2ms " + main + " wall[samples/count]=[24] [a.out+0x10#User]",
		"sample 2.25ms " + main + " wall[samples/count]=[7] []",
		"marker 1ms - instant " + main + ` "note" #Other Note[{text a.c}] [a.out+0x10#User]`,
		"counter 1ms {fds Files   1000000000012} 3 0",
		"counter 2ms {fds Files   1000000000012} 4 0",
		"pause 101ms 102ms collecting",
	})
}

func TestStringsAndSourcesMoveBeforeTheOtherTables(t *testing.T) {
	const table = `"stringArray": ["0x10", "outer", "inner", "a.c", "a.out", "note"]`
	want := describe(&mustParse(t, fixture(t, "processed.json")).Timeline)
	for version, changes := range map[string][]string{
		"51": {table, `"stringTable": {` + strings.Replace(table, "stringArray", "_array", 1) + `}`},
		"56": {table + ",", "", `"libs"`, `"shared": {` + table + `}, "libs"`, `"data": [{"key"`, `"fields": [{"key"`},
		"58": {table + ",", "", `"libs"`, `"shared": {"sources": {"filename": [3]}, ` + table + `}, "libs"`, `"fileName": [null, 3, 3]`, `"source": [null, 0, 0]`},
	} {
		t.Run(version, func(t *testing.T) {
			sameLines(t, describe(&mustParse(t, fixture(t, "processed.json", append(changes, "47", version)...)).Timeline), want)
		})
	}
}

func TestWeightsGetAFittingType(t *testing.T) {
	for _, c := range []struct{ weightType, weights, want string }{
		{"tracing-ms", "[1.5, 0.25, 2]", "wall wall/nanoseconds 3750000"},
		{"bytes", "[4096, -96, 1]", "memory size/bytes 4001"},
		{"samples", "null", "wall samples/count 3"},
		{"samples", "[0.4, 0.4, 0.2]", "wall samples/count 1"},
	} {
		samples := mustParse(t, fixture(t, "processed.json", `[1000, 24, 7], "weightType": "samples"`, c.weights+`, "weightType": "`+c.weightType+`"`)).Timeline.Samples
		s := samples[0].Sampling
		if got := fmt.Sprint(s.Kind, " ", s.Types[s.DefaultIndex()], samples[0].Values[0]+samples[1].Values[0]+samples[2].Values[0]); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.weightType, c.weights, got, c.want)
		}
	}
}

func TestCPUCyclesAreNotTakenForTime(t *testing.T) {
	r := mustParse(t, fixture(t, "gecko.json", "µs", "variable CPU cycles"))
	if types := r.Timeline.Samples[0].Sampling.Types; len(types) != 1 {
		t.Errorf("types %v", types)
	}
}

func TestRecordingWithNoStartBeginsAtTheGivenTime(t *testing.T) {
	r := mustParse(t, fixture(t, "processed.json", "1700000000000", "0", `"startTime": [1]`, `"startTime": [-5]`))
	if marker, sample := r.Timeline.Markers[0].Start, r.Timeline.Samples[0].Time; !marker.Equal(base) || sample.Sub(marker) != 6*time.Millisecond {
		t.Errorf("marker at %v, sample at %v", marker, sample)
	}
}

func TestBadFilesAreRefusedByPlace(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{"gecko.json", `"version": 34`, `"version": 37`, "version 37, which is too new"},
		{"gecko.json", `"version": 34`, `"version": 19`, "version 19, which is too old"},
		{"processed.json", "47", "76", "version 76, which is too new"},
		{"processed.json", "47", "40", "version 40, which is too old"},
		{"gecko.json", `[[0, null], [1, 0]`, `[[0, 1], [1, 0]`, "threads[0]: stackTable[0]: its prefix is number 1"},
		{"gecko.json", `[[2, 1], [3`, `[[2e9, 1], [3`, "threads[0]: samples[0]: its stack is number 2e+09"},
		{"gecko.json", `[[2, 1], [3`, `[[2, 1e300], [3`, "samples[0]: its time, 1e+300 ms"},
		{"gecko.json", `[[2, 1], [3`, `[[2], [3`, "samples[0]: its time is missing"},
		{"gecko.json", `"data": [[0]]`, `"data": [["x"]]`, "processes[0]: processes[0]: threads[0]: frameTable[0]: its location is missing or not a number"},
		{"gecko.json", `"what": 5`, `"what": 50`, "markers[0]: its what is number 50"},
		{"gecko.json", `[4, 0, 4, 3, 1]`, `[4, 0, 4, 4, 1]`, "markers[1]: its phase is number 4"},
		{"gecko.json", `[2, -30]`, `[2, "x"]`, "counters[0]: samples[1]: its count is not a number"},
		{"gecko.json", `{"stack": 0, "time": 1, "ev`, `{"time": 1, "ev`, "samples: its schema has no stack"},
		{"gecko.json", `"name": "Socket"`, `"name": 7`, "threads[0]: unexpected number in"},
		{"gecko.json", `"libs": [],`, `"libs": [,`, "not valid JSON at byte"},
		{"processed.json", `"length": 3, "stack"`, `"length": 4000000000, "stack"`, "samples: it has 4000000000 rows, but a column has 3"},
		{"processed.json", `"prefix": [null, 0, 1]`, `"prefixOffset": [0, 2, 1]`, "stackTable[1]: its prefixOffset"},
		{"processed.json", `"prefix": [null, 0, 1]`, `"prefixOffset": [-1, 1, 1]`, "stackTable[0]: its prefix"},
		{"processed.json", `"lib": [0]`, `"lib": [1]`, "funcTable[0]: its library is number 1"},
		{"processed.json", `[1000, 24, 7]`, `[1e19, 24, 7]`, "samples[0]: its weight is not a number of 64 bits"},
		{"processed.json", `[1000, 24, 7]`, `[1000]`, "samples[1]: its weight is missing"},
		{"processed.json", `"stack": 0}`, `"stack": 0.5}`, "markers[0]: its stack is number 0.5"},
	} {
		if _, err := parse(fixture(t, c.file, c.old, c.new)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %s: got %v, want %q", c.file, c.new, err, c.want)
		}
	}
}

func TestOneLongStringCannotBeMultiplied(t *testing.T) {
	data := fixture(t, "gecko.json", `"load"`, `"`+strings.Repeat("x", 1<<20)+`"`, "[4, 0, 4, 3, 1],", strings.Repeat("[4, 0, 4, 3, 1],", 100))
	if _, err := parse(data); err == nil || !strings.Contains(err.Error(), "repeat long strings") {
		t.Errorf("got %v", err)
	}
}

func TestTruncatedFilesAreRecognisedAndCalledTruncated(t *testing.T) {
	for _, name := range []string{"gecko.json", "processed.json"} {
		data := bytes.TrimSpace(fixture(t, name))
		for n := 150; n < len(data); n += 7 {
			if _, err := parse(data[:n]); !Recognise(data[:n]) || err == nil || !strings.Contains(err.Error(), "truncated") {
				t.Fatalf("%s cut to %d bytes: recognised %v, %v", name, n, Recognise(data[:n]), err)
			}
		}
	}
}

func TestRecognise(t *testing.T) {
	for text, want := range map[string]bool{
		"\n {\"pages\": [\"}\\\"\"], \"meta\" : { \"interval\":1,\n\"version\" : 3 } }":    true,
		`{"label": "", "profile": {"meta": {"version": 9, "startTime": 1}}, "version": 2}`: true,
		`{"threads": [], "meta": {"preprocessedProfileVersion": 99}}`:                      true,
		`{"traceEvents": [{"meta": {"version": 1, "interval": 1}}], "metadata": {}}`:       false,
		`[{"name": "meta", "ph": "M"}]`:                                                    false,
		`{"shared": {"frames": []}, "profiles": [], "version": "0.0.1"}`:                   false,
		`{"nodes": [], "startTime": 1, "samples": []}`:                                     false,
		`{"meta": {"version": 2}}` + "\n" + `{"marker": "x"}`:                              false,
		`{"`: false,
		``:   false,
	} {
		if got := Recognise([]byte(text)); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

// FuzzParse checks that whatever is read can be written, and read again.
func FuzzParse(f *testing.F) {
	f.Add(fixture(f, "gecko.json"))
	f.Add(fixture(f, "processed.json"))
	f.Add(fixture(f, "processed75.json"))
	f.Add([]byte(slabbed(f)))
	f.Add(written(f, exportOf(mustParse(f, fixture(f, "gecko.json")))))
	f.Fuzz(func(t *testing.T, data []byte) {
		Recognise(data)
		r, err := parse(data)
		if err != nil {
			return
		}
		eachTime(&r.Timeline, func(at *time.Time) {
			if at.Unix() < 0 {
				t.Fatalf("a time is %v", at)
			}
		})
		again := mustParse(t, written(t, exportOf(r)))
		count := func(t *store.Timeline) [3]int { return [3]int{len(t.Markers), len(t.Counters), len(t.Pauses)} }
		if got, want := count(&again.Timeline), count(&r.Timeline); got != want {
			t.Fatalf("got %v markers, counter values and pauses, want %v", got, want)
		}
	})
}

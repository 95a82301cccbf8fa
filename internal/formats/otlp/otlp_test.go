package otlp_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
	"github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/store"
)

var from = formats.Source{Time: formattest.Start}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The stack 1 is main, and 2 is g inlined into f, called by main.
const dictionary = `"dictionary": {
	"stringTable": ["", "samples", "count", "cpu", "nanoseconds", "main", "f", "g", "/bin/app", "process.executable.build_id.gnu",
		"thread.id", "size", "By", "inuse_space", "alloc_space", "profile.frame.type", "off_cpu", "tags", "api"],
	"attributeTable": [{}, {"keyStrindex": 9, "value": {"stringValue": "abcd"}}, {"keyStrindex": 10, "value": {"intValue": "7"}},
		{"keyStrindex": 11, "value": {"intValue": 0}, "unitStrindex": 12}, {"keyStrindex": 15, "value": {"stringValue": "kernel"}},
		{"keyStrindex": 17, "value": {"arrayValue": {"values": [{"stringValueStrindex": 6}, {"doubleValue": 1.5}, {"kvlistValue": {"values": [{"key": "k", "value": {"boolValue": true}}]}}]}}}],
	"linkTable": [{}, {"traceId": "0102030405060708090A0B0C0D0E0F10", "spanId": "AQIDBAUGBwg="}],
	"mappingTable": [{}, {"memoryStart": "4096", "filenameStrindex": 8, "attributeIndices": [1]}],
	"functionTable": [{}, {"nameStrindex": 5}, {"nameStrindex": 6}, {"name_strindex": 7}],
	"locationTable": [{}, {"mappingIndex": 1, "address": "4100", "lines": [{"functionIndex": 1}]},
		{"attributeIndices": [4], "lines": [{"functionIndex": 3}, {"line": "9", "functionIndex": 2}]}],
	"stackTable": [{}, {"locationIndices": [1]}, {"locationIndices": [2, 1]}]}`

const (
	every10ms = `"periodType": {"typeStrindex": 3, "unitStrindex": 4}, "period": "10000000", "timeUnixNano": "1700000001000000000", `
	counts    = `"sampleType": {"typeStrindex": 1, "unitStrindex": 2}, `
	cpu       = `"sampleType": {"typeStrindex": 3, "unitStrindex": 4}, `
	inUse     = `"sampleType": {"typeStrindex": 13, "unitStrindex": 12}, `
)

func request(profiles ...string) string {
	return `{"resourceProfiles": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValueStrindex": 18}}, {"key": "process.pid", "value": {"intValue": "7"}}]},
		"scopeProfiles": [{"profiles": [{` + strings.Join(profiles, "}, {") + `}]}]}], "later": [1], ` + dictionary + "}"
}

func parse(t *testing.T, file string) otlp.Resource {
	t.Helper()
	if !otlp.Recognise([]byte(file)) {
		t.Errorf("%.100q is not recognised", file)
	}
	all, err := otlp.ParseFile([]byte(file), from)
	if check(t, err); len(all) != 1 {
		t.Fatalf("got %d resources", len(all))
	}
	return all[0]
}

// describe gives a profile's samples as if they had its time.
func describe(r otlp.Resource) (lines []string) {
	for _, part := range r.Parts {
		if p := part.Profile; p != nil {
			lines = append(lines, fmt.Sprintf("profile of %s, a %v", p.DefaultType, p.Types[p.DefaultIndex()].Mode))
			for _, s := range p.Samples {
				part.Timeline.Samples = append(part.Timeline.Samples, store.TimedSample{
					Sampling: &store.Sampling{Kind: p.Kind, Types: p.Types}, Time: p.Time, Stack: s.Stack, Values: s.Values, Labels: s.Labels,
				})
			}
		}
		lines = slices.Concat(lines, formattest.Describe(&part.Timeline), part.Warnings)
	}
	return lines
}

func TestProfilesThatWereTakenTogetherBecomeOne(t *testing.T) {
	r := parse(t, request(
		cpu+every10ms+`"samples": [{"stackIndex": 2, "values": [10, "20"], "attributeIndices": [5, 3], "linkIndex": 1}, {"stackIndex": 1, "values": [40]}]`,
		inUse+`"timeUnixNano": "1700000001000000000", "durationNano": "5000000000", "samples": [{"values": [64], "timestampsUnixNano": ["1700000001000000000"]}]`,
		counts+every10ms+`"samples": [{"stackIndex": 2, "values": [3], "attributeIndices": [3, 5], "linkIndex": 1}, {"values": [1]}]`,
	))
	formattest.SameLines(t, describe(r), []string{
		"profile of cpu, a rate",
		`sample 1s - cpu[cpu/nanoseconds samples/count]=[30 3] [main;g<f@:9:0#Kernel] size=0 tags=["f",1.5,{"k":true}] trace_id=0102030405060708090a0b0c0d0e0f10 span_id=0102030405060708`,
		"sample 1s - cpu[cpu/nanoseconds samples/count]=[40 0] [main]",
		"sample 1s - cpu[cpu/nanoseconds samples/count]=[0 1] []",
		"profile of inuse_space, a snapshot",
		"sample 6s - heap[inuse_space/bytes]=[64] []",
		"timestamps are left out, since they are not dates, or belong to levels or cumulative values",
	})
	s := r.Parts[0].Profile.Samples[0]
	if r.Name != "api" || fmt.Sprint(r.Labels) != "map[process.pid:7]" || s.Labels[0].Unit != "bytes" ||
		*s.Stack.Caller.Frame.Mapping != (store.Mapping{File: "/bin/app", BuildID: "abcd", Start: 4096}) {
		t.Errorf("got %+v, with %+v", r, s)
	}
}

const timedSamples = `"samples": [{"stackIndex": 1, "attributeIndices": [2], "timestampsUnixNano": ["1700000001500000000", 1700000002000000000]}]`

func TestTimestampsMakeATimeline(t *testing.T) {
	r := parse(t, request(counts+every10ms+timedSamples,
		`"sampleType": {"typeStrindex": 16, "unitStrindex": 4}, "periodType": {"typeStrindex": 17}, "samples": [{"values": [5], "timestampsUnixNano": ["1700000003000000000"]}]`))
	formattest.SameLines(t, describe(r), []string{
		"sample 1.5s 7/7/ cpu[samples/count]=[1] [main] thread.id=7",
		"sample 2s 7/7/ cpu[samples/count]=[1] [main] thread.id=7",
		"sample 3s - off_cpu[off_cpu/nanoseconds]=[5] []",
	})
	if got := r.Parts[0].Timeline.Samples[0].Sampling.Interval; got != 10*time.Millisecond {
		t.Errorf("the interval is %v", got)
	}
}

func TestFilesOfSeveralRequests(t *testing.T) {
	text := request(counts + timedSamples)
	encoded, err := otlp.FromJSON([]byte(text))
	check(t, err)
	framed := append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)
	for _, file := range [][]byte{[]byte(text + "\r\n" + text + "\n\n"), slices.Concat(framed, framed)} {
		if all, err := otlp.ParseFile(file, from); err != nil || len(all) != 2 || !otlp.Recognise(file) {
			t.Errorf("got %d resources and %v", len(all), err)
		}
	}
	for _, whole := range [][]byte{[]byte(text), encoded, framed} {
		for n := 1; n < len(whole); n++ {
			if _, err := otlp.ParseFile(whole[:n], from); err == nil {
				t.Fatalf("the first %d bytes of %.20q were read", n, whole)
			}
		}
	}
	if _, err := otlp.ParseFile(slices.Concat(encoded, encoded), from); !strings.Contains(fmt.Sprint(err), "two dictionaries") {
		t.Errorf("joined messages gave %v", err)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	good := request(cpu + `"attributeIndices": [2], "samples": [{"stackIndex": 1, "attributeIndices": [3], "linkIndex": 1, "values": [1]}]`)
	for _, c := range [][3]string{
		{`"stackIndex": 1`, `"stackIndex": 3`, "a sample has the index 3 into the dictionary's stack_table, whose length is 3"},
		{`"stackIndex": 1`, `"stackIndex": -1`, "index -1 into"},
		{`"linkIndex": 1`, `"linkIndex": 2`, "link_table"},
		{`Indices": [3]`, `Indices": [6]`, "a sample has the index 6 into the dictionary's attribute_table"},
		{`Indices": [2],`, `Indices": [6],`, "a profile has the index 6"},
		{`"typeStrindex": 3`, `"typeStrindex": 99`, "string_table"},
		{`Strindex": 18`, `Strindex": 19`, "string_table"},
		{`[2, 1]`, `[2, 3]`, "location_table"},
		{`"functionIndex": 1`, `"functionIndex": 4`, "function_table"},
		{`"mappingIndex": 1`, `"mappingIndex": 2`, "mapping_table"},
		{`["", `, `["x", `, "start with the empty string"},
		{`"values": [1]`, `"values": [1.5]`, "samples: values: 1.5 is not"},
		{`"values": [1]`, `"values": [9223372036854775807, 1]`, "64 bits"},
		{`"values": [1]`, `"values": [1], "timestampsUnixNano": [1, 2]`, "1 values and 2 timestamps"},
		{`"values": [1]`, `"value": [1]`, "older than opentelemetry-proto 1.10"},
		{`"samples": [{`, `"sample": [{`, "older than opentelemetry-proto 1.10"},
		{cpu, "", "no sample type"},
		{`"0102`, `"zz02`, "not hexadecimal"},
		{`{"boolValue": true}`, strings.Repeat(`{"arrayValue": {"values": [`, 9) + strings.Repeat("]}}", 9), "nested more than 8"},
	} {
		if _, err := otlp.ParseFile([]byte(strings.Replace(good, c[0], c[1], 1)), from); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%s gave %v, want %q", c[1], err, c[2])
		}
	}
}

func TestSmallRequestsThatWouldTakeMuchMemoryAreRefused(t *testing.T) {
	many := func(n int, text string) string { return strings.Repeat(text+",", n) + text }
	for name, text := range map[string]string{
		"entries":    strings.Replace(request(), `"functionTable": [`, `"functionTable": [`+many(20_000, "{}")+",", 1),
		"samples":    request(cpu + `"samples": [` + many(20_000, "{}") + "]"),
		"timestamps": request(cpu + `"samples": [{"timestampsUnixNano": [` + many(20_000, "1700000001000000000") + "]}]"),
		"labels":     request(cpu + `"attributeIndices": [` + many(500, "2") + `], "samples": [` + many(500, `{"values": [1]}`) + "]"),
		"text": strings.NewReplacer(`"f",`, `"`+strings.Repeat("f", 10_000)+`",`, `{"doubleValue": 1.5}`, many(500, `{"stringValueStrindex": 6}`)).
			Replace(request()),
	} {
		encoded, err := otlp.FromJSON([]byte(text))
		check(t, err)
		var spent int64
		_, err = otlp.Parse(encoded, formats.Source{Budget: func(bytes int64) error {
			spent += bytes
			return formats.Within(int(spent), 4<<20, "bytes")
		}})
		if !errors.Is(err, store.ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	mapping := &store.Mapping{File: "/bin/app", BuildID: "a/b", Start: 1 << 63, Limit: 1<<63 + 9, Offset: 3, HasFunctions: true}
	stack := store.NewStack(
		&store.Frame{Mapping: mapping, Address: 1<<63 + 1, Folded: true, Lines: []store.Line{{Function: `a "b"`, SystemName: "_a", File: "a.c", StartLine: 1, Line: 2, Column: 3}}},
		&store.Frame{Category: "Kernel", Lines: []store.Line{{Function: "in"}, {Function: "out"}}})
	labels := []store.Label{{Key: "bytes", Numeric: true, Unit: "bytes"}, {Key: "trace_id", Value: strings.Repeat("ab", 16)}, {Key: "span_id", Value: strings.Repeat("cd", 8)}}
	want := &store.Profile{
		Kind: store.Block, Time: from.Time, DefaultType: "contentions", Comments: []string{"a", "b"}, DocURL: "u", Mappings: []*store.Mapping{mapping},
		Types:      []store.ValueType{{Name: "contentions", Unit: "count"}, {Name: "delay", Unit: "nanoseconds"}},
		PeriodType: store.ValueType{Name: "contentions", Unit: "count"}, Period: 1,
		Samples: []store.Sample{{Stack: stack, Values: []int64{0, -5}, Labels: labels}, {Values: []int64{1 << 62, 2}}},
	}
	sampling := &store.Sampling{Kind: store.Wall, Types: want.Types, DefaultType: "delay", Interval: time.Millisecond}
	var timed store.Timeline
	for i := range 3 {
		timed.Samples = append(timed.Samples, store.TimedSample{
			Sampling: sampling, Time: from.Time.Add(time.Duration(i) * 6 * time.Second), Stack: stack, Values: []int64{1, int64(i)},
			Thread: &store.Thread{Name: "t"}, Labels: []store.Label{{Key: "thread.name", Value: "t"}},
		})
	}
	w := otlp.NewWriter()
	resource := w.Resource(&store.SessionInfo{Name: "api", Labels: map[string]string{"pod": "\xff"}})
	check(t, resource.AddProfile(want, []int{0, 1}))
	for i := range timed.Samples {
		check(t, resource.AddSample(&timed.Samples[i], []int{0, 1}))
	}
	var encoded, text bytes.Buffer
	check(t, errors.Join(w.WriteProtobuf(&encoded), w.WriteJSON(&text)))
	for _, file := range []string{encoded.String(), text.String()} {
		got := parse(t, file)
		if !reflect.DeepEqual(got.Parts[0].Profile, want) || got.Name != "api" || got.Labels["pod"] != "\uFFFD" || !got.IsIdentified() {
			t.Errorf("got %+v in %+v", got.Parts[0].Profile, got)
		}
		got.Parts = got.Parts[1:]
		formattest.SameLines(t, describe(got), formattest.Describe(&timed))
	}
}

func FuzzParse(f *testing.F) {
	text := request(counts+every10ms+timedSamples, inUse+`"samples": [{"stackIndex": 2, "attributeIndices": [5], "linkIndex": 1, "values": [1]}]`)
	encoded, err := otlp.FromJSON([]byte(text))
	check(f, err)
	f.Add([]byte(text))
	f.Add(encoded)
	f.Fuzz(func(t *testing.T, data []byte) {
		otlp.Recognise(data)
		all, _ := otlp.ParseFile(data, from)
		for _, r := range all {
			for _, part := range r.Parts {
				if part.IsEmpty() {
					t.Error("a part is empty")
				}
			}
		}
	})
}

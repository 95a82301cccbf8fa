package chrome

import (
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
	"github.com/profstore/profstore/markers"
)

var format = formattest.Format{Recognise: Recognise, Parse: Parse}

const spans = `[
	{"ph": "E", "ts": 104, "pid": 1, "tid": 2, "args": {"endData": {"rows": 3}, "state": "done"}},
	{"ph": "B", "ts": 101, "pid": 1, "tid": 2, "name": "outer", "cat": "db"},
	{"ph": "B", "ts": 102, "pid": 1, "tid": 2, "name": "inner", "args": {"state": "new"}},
	{"ph": "E", "ts": 100, "pid": 1, "tid": 2, "name": "early"},
	{"ph": "E", "ts": 105, "pid": 1, "tid": 3, "name": "outer"},
	{"ph": "X", "ts": "106.5", "dur": 2, "pid": 1, "tid": "stream 7", "name": "whole"},
	{"ph": "X", "ts": 107, "pid": 1, "tid": 2, "name": "unfinished"},
	{"ph": "i", "ts": 108, "pid": 1, "tid": 2, "name": "bad ` + "\xff" + `", "args": {"data": {"url": "u", "list": [1, 2]}}},
	{"ph": "s", "ts": 108, "pid": 1, "tid": 2}, {"ph": "X", "name": "timeless"},
	{"ph": "M", "pid": 1, "tid": 2, "name": "thread_name", "args": {"name": "io"}},
	{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "app"}}]`

func TestUnsortedAndUnbalancedSpans(t *testing.T) {
	format.Gives(t, spans,
		`marker - 0s end 1/2/io "early" # TraceEvent[] []`,
		`marker 1µs - start 1/2/io "outer" #db db[] []`,
		`marker 2µs 4µs interval 1/2/io "inner" # TraceEvent[{state done} {rows 3}] []`,
		`marker - 5µs end 1/3/ "outer" # TraceEvent[] []`,
		`marker 6.5µs 8.5µs interval 1/-1000000/stream 7 "whole" # TraceEvent[] []`,
		`marker 7µs - start 1/2/io "unfinished" # TraceEvent[] []`,
		"marker 8µs - instant 1/2/io \"bad \ufffd\" # TraceEvent[{url u} {list [1,2]}] []",
		"some events are left out: 1 of flows, 1 with no time")
	c := format.Read(t, spans)
	if m := c.Timeline.Markers[0]; c.Program != "app" || m.Thread.ProcessName != "app" || m.Type.Field("url").Format != markers.FormatURL {
		t.Errorf("got the program %q, the thread %+v and the schema %+v", c.Program, *m.Thread, m.Type.Schema())
	}
}

const async = `[
	{"ph": "b", "ts": 0, "pid": 1, "tid": 1, "name": "get", "id": "0x1"},
	{"ph": "b", "ts": 1, "pid": 1, "tid": 1, "name": "get", "id": "0x2"},
	{"ph": "b", "ts": 2, "pid": 2, "tid": 1, "name": "get", "id": "0x1"},
	{"ph": "b", "ts": 3, "pid": 1, "tid": 1, "name": "rpc", "id2": {"global": "0x1"}},
	{"ph": "e", "ts": 4, "pid": 1, "tid": 9, "name": "get", "id": "0x1"},
	{"ph": "e", "ts": 5, "pid": 2, "tid": 1, "name": "rpc", "id2": {"global": "0x1"}},
	{"ph": "e", "ts": 6, "pid": 1, "tid": 1, "id": "0x2"},
	{"ph": "S", "ts": 7, "pid": 1, "tid": 1, "name": "old", "id": 5},
	{"ph": "F", "ts": 8, "pid": 2, "tid": 1, "name": "old", "id": 5}]`

func TestOverlappingAsyncSpansPairByID(t *testing.T) {
	format.Gives(t, async,
		`marker 0s 4µs interval 1/1/ "get" # TraceEvent[] []`,
		`marker 1µs 6µs interval 1/1/ "get" # TraceEvent[] []`,
		`marker 2µs - start 2/1/ "get" # TraceEvent[] []`,
		`marker 3µs 5µs interval 1/1/ "rpc" # TraceEvent[] []`,
		`marker 7µs 8µs interval 1/1/ "old" # TraceEvent[] []`)
}

func TestSpanEndsInAnotherProcessUnlessItsIDIsLocal(t *testing.T) {
	const file = `[{"ph": "b", "ts": 0, "pid": 1, "name": "a", "id": 1}, {"ph": "e", "ts": 1, "pid": 2, "name": "a", "id": 1}]`
	format.Gives(t, file, `marker 0s 1µs interval 1/0/ "a" # TraceEvent[] []`)
	format.Gives(t, strings.ReplaceAll(file, `"id": 1`, `"id2": {"local": 1}`),
		`marker 0s - start 1/0/ "a" # TraceEvent[] []`, `marker - 1µs end 2/0/ "a" # TraceEvent[] []`)
}

const counters = `[{"ph": "C", "ts": 0, "pid": 1, "name": "pets", "args": {"cats": 2, "dogs": "0.5", "note": "x"}},
	{"ph": "C", "ts": 1, "pid": 2, "name": "fds", "id": 7, "cat": "os", "args": {"value": -1}}]`

func TestEachSeriesIsACounter(t *testing.T) {
	format.Gives(t, counters, "counter 0s {pets cats    1} 2 0", "counter 0s {pets dogs    1} 0.5 0", "counter 1µs {fds[7] os   2} -1 0")
	format.Gives(t, `[{"ph": "C", "ts": 0, "args": {"value": 1}}]`, "counter 0s {(unnamed)    0} 1 0")
}

const chunks = `{"metadata": {"startTime": "2023-11-14T22:13:21Z"}, "traceEvents": [
	{"ph": "P", "name": "ProfileChunk", "ts": 1300, "pid": 1, "tid": 9, "id": "0x1", "args": {"data": {"timeDeltas": [50],
		"cpuProfile": {"nodes": [{"id": 3, "parent": 2, "callFrame": {"functionName": "g"}}], "samples": [3]}}}},
	{"ph": "P", "name": "Profile", "ts": 1002, "pid": 1, "tid": 2, "id": "0x1", "args": {"data": {"startTime": 1000}}},
	{"ph": "P", "name": "ProfileChunk", "ts": 1200, "pid": 1, "tid": 9, "id": "0x1", "args": {"data": {"timeDeltas": [100, -20], "cpuProfile": {"samples": [2, 2],
		"nodes": [{"id": 1, "callFrame": {"functionName": "(root)"}}, {"id": 2, "parent": 1, "callFrame": {"functionName": "f"}}]}}}},
	{"ph": "P", "name": "ProfileChunk", "ts": 1400, "pid": 1, "tid": 9, "id": "0x1", "args": {}},
	{"ph": "P", "name": "ProfileChunk", "ts": 1500, "pid": 2, "tid": 9, "id": "0x1", "args": {"data": {"timeDeltas": [10], "cpuProfile": {"samples": [2]}}}},
	{"ph": "I", "name": "CpuProfile", "ts": 1900, "pid": 3, "tid": 3, "args": {"data": {"cpuProfile":
		{"startTime": 1600, "samples": [1], "timeDeltas": [5], "nodes": [{"id": 1, "callFrame": {"functionName": "h"}}]}}}}]}`

func TestChunksJoinByProcessAndID(t *testing.T) {
	format.Gives(t, chunks,
		"sample 1.0001s 1/2/ cpu[samples/count]=[] [f#JavaScript]",
		"sample 1.00008s 1/2/ cpu[samples/count]=[] [f#JavaScript]",
		"sample 1.00013s 1/2/ cpu[samples/count]=[] [f#JavaScript;g#JavaScript]",
		"sample 1.0005s 2/9/ cpu[samples/count]=[] []",
		"sample 1.000605s 3/3/ cpu[samples/count]=[] [h#JavaScript]",
		`it lacks the stacks of 1 of the samples of the thread "9", which are kept with none`)
}

const loose = `{"traceEvents": [], "samples": [{"ts": "50", "pid": 1, "tid": "2", "weight": "3", "sf": 2}],
	"stackFrames": {"2": {"name": "f", "category": "JavaScript", "parent": 1}, "1": {"name": "main"}}}`

func TestSamplesBesideTheEvents(t *testing.T) {
	format.Gives(t, loose, "sample 0s 1/2/ cpu[samples/count]=[3] [main;f#JavaScript]")
}

const (
	instant = `{"ph": "I", "ts": 5, "name": "a"}`
	kept    = `marker 0s - instant 0/0/ "a" # TraceEvent[] []`
)

func TestListsAsTracersLeaveThem(t *testing.T) {
	for _, file := range []string{"[" + instant, "\r\n[" + instant + ",\r\n", "[" + instant + ",]", "[" + instant + ", {}]", "[{}, " + instant + "]"} {
		format.Gives(t, file, kept)
	}
	format.Gives(t, "["+instant+`, {"ph": "I", "args": {"a": [1]`, kept, "it stops in the middle of an event, which is left out")
	format.Gives(t, `{"traceEvents": [`+instant, kept, "the trace was never closed, so its last events may be missing")
}

func TestChromesInstantAtZeroDoesNotMoveTheTrace(t *testing.T) {
	format.Gives(t, `[{"ph": "M", "name": "thread_name", "tid": 1, "args": {"name": "CrRendererMain"}}, {"ph": "R", "ts": 0}, `+instant+"]",
		kept, "some events are left out: 1 with no time")
}

func TestTimesThatAreDates(t *testing.T) {
	format.Gives(t, `[{"ph": "X", "ts": 0, "dur": 0}, {"ph": "X", "ts": 1700000001000000, "dur": 0.031, "name": "a"}]`,
		`marker 1s 1.000000031s interval 0/0/ "a" # TraceEvent[] []`, "some events are left out: 1 with no time")
}

func TestDatesKeepTheirNanoseconds(t *testing.T) {
	format.Gives(t, `[{"ph": "B", "ts": 1700000001000000.130, "name": "a"}, {"ph": "E", "ts": 1700000001000000.370}]`,
		`marker 1.00000013s 1.00000037s interval 0/0/ "a" # TraceEvent[] []`)
}

func TestTimesCountFromAStatedBase(t *testing.T) {
	for _, base := range []string{"1700000060000000000", "1700000060000000000.0", "1.70000006e+18"} {
		format.Gives(t, `{"traceEvents": [{"ph": "X", "ts": 5000000.5, "dur": 3, "name": "a"}], "baseTimeNanoseconds": `+base+`}`,
			`marker 1m5.0000005s 1m5.0000035s interval 0/0/ "a" # TraceEvent[] []`)
	}
}

func TestBadFilesAreRefusedByPlace(t *testing.T) {
	for _, c := range [][2]string{
		{`{"traceEvents": [` + instant + `, {"ph"`, "truncated"},
		{`{"traceEvents": [` + instant + `], "metadata": {`, "truncated"},
		{`{"traceEvents": 7}`, "not a list"},
		{"[" + instant + `, {"ph": I}]`, "not valid JSON at byte 44"},
		{"[" + instant + "][" + instant + "]", "not valid JSON at byte 36"},
		{"[" + instant + `, {"ph": "I", "ts": 1e300}]`, "the event at byte 36: its time"},
		{strings.Replace(chunks, `"id": 1, "callFrame": {"functionName": "(root)"}`, `"id": 1, "parent": 3`, 1), "its own ancestor"},
		{strings.Replace(loose, `"sf": 2`, `"sf": 3`, 1), "samples[0]: its sf is not in stackFrames"},
	} {
		format.Refuses(t, c[0], c[1])
	}
}

func TestTooManyEventsAreRefusedBeforeAnyIsRead(t *testing.T) {
	formattest.Large(t)
	format.Refuses(t, "["+instant+strings.Repeat(",0", formats.MaxEvents), "limit of 5000000 samples and events")
}

func FuzzParse(f *testing.F) { format.Fuzz(f, spans, async, counters, chunks, loose) }

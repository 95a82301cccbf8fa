package v8

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
)

var format = formattest.Format{Recognise: Recognise, Parse: Parse}

// A callee comes before its caller here, and the hit counts are wrong, as in real files.
const nodes = `"nodes": [
	{"id": 3, "hitCount": 9, "callFrame": {"functionName": "", "url": "a.js", "lineNumber": 4, "columnNumber": 0}},
	{"id": 1, "children": [2, 4], "callFrame": {"functionName": "(root)", "url": "", "lineNumber": -1}},
	{"id": 2, "children": [3], "callFrame": {"functionName": "a;b` + "\xff" + `", "lineNumber": -1, "columnNumber": -1}},
	{"id": 4, "hitCount": 2, "callFrame": {"functionName": "(idle)"}}]`

const (
	plain  = `{"startTime": 0, "samples": [4, 3, 4], "timeDeltas": [100, -20, 50], ` + nodes + `}`
	nested = `{"head": {"children": [{"functionName": "f", "url": "a.js", "lineNumber": 5, "id": 2,
		"children": [{"id": 3, "children": [], "callFrame": {"functionName": "g"}}]}, {"id": 4, "functionName": "h", "children": null}], "functionName": "(root)", "id": 1},
		"startTime": 7, "endTime": 7, "samples": [3, 4], "timestamps": [7500000, 7501000]}`

	idle      = " - cpu[samples/count]=[] [(idle)#Idle]"
	anonymous = " - cpu[samples/count]=[] [a;b\ufffd#JavaScript;(anonymous)@a.js:5:1#JavaScript]"
)

func TestNegativeDeltaDoesNotMoveLaterSamples(t *testing.T) {
	for _, file := range []string{plain, `{"id": 1, "result": {"profile": ` + plain + `}}`} {
		format.Gives(t, file, "sample 100µs"+idle, "sample 80µs"+anonymous, "sample 130µs"+idle)
	}
}

func TestTimeOutsideJavaScriptCounts(t *testing.T) {
	for name, category := range map[string]string{"(program)": "Other", "(garbage collector)": "GC / CC"} {
		format.Gives(t, `{"samples": [4], `+strings.Replace(nodes, "(idle)", name, 1)+`}`, "sample 0s - cpu[samples/count]=[] ["+name+"#"+category+"]")
	}
}

func TestStartThatIsADateIsBelieved(t *testing.T) {
	format.Gives(t, `{"startTime": 1700000005000000, "samples": [4], "timeDeltas": [1], `+nodes+`}`, "sample 5.000001s"+idle)
}

func TestProfilesThatLackAList(t *testing.T) {
	format.Gives(t, `{"startTime": 50, "endTime": 70, "samples": [4, 4], `+nodes+`}`, "sample 0s"+idle, "sample 10µs"+idle)
	format.Gives(t, `{`+nodes+`}`, "sample 0s"+strings.Replace(anonymous, "[]", "[9]", 1), "sample 0s"+strings.Replace(idle, "[]", "[2]", 1))
}

func TestNestedNodes(t *testing.T) {
	format.Gives(t, nested,
		"sample 0s - cpu[samples/count]=[] [f@a.js:5:0#JavaScript;g#JavaScript]",
		"sample 1ms - cpu[samples/count]=[] [h#JavaScript]")
}

func TestHeapFilesAreNotRecognised(t *testing.T) {
	for _, file := range []string{
		`{"snapshot": {"meta": {}}, "nodes": [9, 1, 1], "samples": []}`,
		`{"head": {"callFrame": {"functionName": "(root)"}, "selfSize": 0, "children": []}, "samples": []}`,
	} {
		if Recognise([]byte(file)) {
			t.Error(file)
		}
	}
}

func TestBadFilesAreRefusedByPlace(t *testing.T) {
	var chain strings.Builder
	for id := range formats.MaxDepth + 1 {
		fmt.Fprintf(&chain, `{"id": %d, "parent": %d, "callFrame": {}},`, id, id+1)
	}
	with := func(old, replacement string) string { return strings.Replace(plain, old, replacement, 1) }
	for _, c := range [][2]string{
		{plain[:200], "truncated"},
		{with("[4, 3, 4]", "[4, 7, 4]"), "samples[1]: its node is not in the profile"},
		{with("[4, 3, 4]", "[4, {}, 4]"), "samples[1]: it is {}"},
		{with(", 50]", "]"), "timeDeltas[2]: it is missing"},
		{with("-20", "1e300"), "samples[1]: its time"},
		{with(`"id": 3,`, `"id": 3, "children": [1],`), "its own ancestor"},
		{with(`"id": 3,`, ""), "nodes[0]: its id is missing"},
		{`{"head": {"hitCount": 1, "children": [7]}}`, "not an object"},
		{strings.Repeat(`{"head": [`, 6000), "exceeded max depth"},
		{`{"samples": [0], "nodes": [` + chain.String() + `{"id": -1}]}`, "limit of 65536 frames"},
	} {
		format.Refuses(t, c[0], c[1])
	}
}

func TestTooManySamplesAreRefusedBeforeAnyIsRead(t *testing.T) {
	formattest.Large(t)
	format.Refuses(t, `{"samples": [`+strings.Repeat("4,", formats.MaxEvents)+"4]}", "limit of 5000000 samples")
}

func FuzzParse(f *testing.F) { format.Fuzz(f, plain, nested) }

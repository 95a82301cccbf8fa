package speedscope

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
)

var format = formattest.Format{Recognise: Recognise, Parse: Parse}

func file(profiles ...string) string {
	return `{"profiles": [` + strings.Join(profiles, ",") + `], "shared": {"frames": [
		{"name": "main", "file": "a.py", "line": 3, "col": null}, {"name": "f"}, {"name": "x;\u00e9` + "\xff" + `"}]}}`
}

func sampled(unit, samples, weights string) string {
	return fmt.Sprintf(`{"type": "sampled", "name": "t", "unit": %q, "startValue": 0, "samples": [%s], "weights": [%s]}`, unit, samples, weights)
}

// evented takes events such as "O 1 2.5", which opens frame 1 at 2.5.
func evented(events ...string) string {
	for i, e := range events {
		f := strings.Fields(e)
		events[i] = fmt.Sprintf(`{"at": %s, "frame": %s, "type": %q}`, f[2], f[1], f[0])
	}
	return `{"events": [` + strings.Join(events, ",") + `], "type": "evented", "unit": "milliseconds", "startValue": "10", "endValue": "30"}`
}

func TestSamplesLieEndToEndAndEmptyStacksCount(t *testing.T) {
	format.Gives(t, file(sampled("seconds", "[0,1,1], [], [2]", "0.005, 1, 2e-3")),
		"sample 0s 0/1/t cpu[weight/nanoseconds]=[5000000] [main@a.py:3:0;f;f]",
		"sample 5ms 0/1/t cpu[weight/nanoseconds]=[1000000000] []",
		"sample 1.005s 0/1/t cpu[weight/nanoseconds]=[2000000] [x;é\ufffd]")
}

func TestUnitsOfTimeMergeAndOthersStayApart(t *testing.T) {
	format.Gives(t, file(sampled("microseconds", "[1]", "10000"), sampled("nanoseconds", "[1]", "10000000"), sampled("bytes", "[1]", "7"), sampled("none", "[1]", "2")),
		"sample 0s 0/1/t cpu[weight/nanoseconds]=[10000000] [f]",
		"sample 0s 0/2/t cpu[weight/nanoseconds]=[10000000] [f]",
		"sample 0s 0/3/t memory[weight/bytes]=[7] [f]",
		"sample 0s 0/4/t cpu[weight/count]=[2] [f]")
}

func TestWeightsAddUpExactly(t *testing.T) {
	for weights, want := range map[string]int64{
		"2147483648, 2147483648, 0, 0": 1 << 32,
		"9007199254740993, 1, 1, 0":    1<<53 + 3,
		"0.25, 0.25, 0.25, 0.25":       1,
	} {
		var total int64
		for _, s := range format.Read(t, file(sampled("none", "[1],[1],[1],[1]", weights))).Timeline.Samples {
			total += s.Values[0]
		}
		if total != want {
			t.Errorf("%s: got %d, want %d", weights, total, want)
		}
	}
}

func TestEventsWithAGapAndAFrameThatNeverCloses(t *testing.T) {
	format.Gives(t, file(evented("O 1 11", "O 1 11", "C 1 12.5", "C 1 14", "O 1 20")),
		"sample 1ms 0/1/ cpu[weight/nanoseconds]=[1500000] [f;f]",
		"sample 2.5ms 0/1/ cpu[weight/nanoseconds]=[1500000] [f]",
		"sample 4ms 0/1/ cpu[weight/nanoseconds]=[6000000] []",
		"sample 10ms 0/1/ cpu[weight/nanoseconds]=[10000000] [f]")
}

func TestBadFilesAreRefusedByPlace(t *testing.T) {
	whole := file(sampled("none", "[1]", "1"))
	for _, c := range [][2]string{
		{whole[:len(whole)-9], "truncated"},
		{whole + "x", "not valid JSON at byte"},
		{file(`{"type": "drawn"}`), `profiles[0]: its type is "drawn"`},
		{file(sampled("none", "[1],[3]", "1,1")), "samples[1]: its frame is number 3, and there are 3"},
		{file(sampled("none", "1", "1")), "not a list of frames"},
		{file(sampled("none", "[1],[1]", "1")), "2 samples and 1 weights"},
		{file(sampled("none", "[1]", "-1")), "its weight is -1"},
		{file(sampled("none", "[1],[1]", "9223372036854775807, 1")), "more than 64 bits"},
		{file(sampled("seconds", "[1]", "1e300")), "more than 64 bits"},
		{file(evented("O 1 12", "C 1 11")), "events[1]: it is at 11, before"},
		{file(evented("O 1 12", "C 0 13")), `it closes "main"`},
		{file(evented("O 1 1e300")), "more than 64 bits"},
		{file(sampled("none", "["+strings.Repeat("1,", formats.MaxDepth)+"1]", "1")), "limit of 65536 frames"},
		{file(evented(strings.Split(strings.Repeat("O 1 10,", formats.MaxDepth)+"O 1 10", ",")...)), "limit of 65536 frames"},
	} {
		format.Refuses(t, c[0], c[1])
	}
}

func TestTooManySamplesAreRefusedBeforeAnyIsRead(t *testing.T) {
	formattest.Large(t)
	format.Refuses(t, file(sampled("none", strings.Repeat("0,", formats.MaxEvents)+"0", "1")), "limit of 5000000 samples")
}

func FuzzParse(f *testing.F) {
	format.Fuzz(f, file(sampled("seconds", "[0,1],[]", "0.5,1")), file(evented("O 1 11", "O 2 12", "C 2 13")))
}

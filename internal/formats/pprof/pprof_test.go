package pprof_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/formats/formattest"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// oneSample returns a profile of one location, whose functions are given innermost first.
func oneSample(valueType string, functions ...string) *profile.Profile {
	l := &profile.Location{ID: 77}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: valueType, Unit: "count"}},
		Location:   []*profile.Location{l},
		Sample:     []*profile.Sample{{Location: []*profile.Location{l}, Value: []int64{5}}},
	}
	for i, name := range functions {
		p.Function = append(p.Function, &profile.Function{ID: uint64(i + 1), Name: name})
		l.Line = append(l.Line, profile.Line{Function: p.Function[i]})
	}
	return p
}

func parse(t *testing.T, p *profile.Profile, fileName string) *store.Profile {
	t.Helper()
	var file bytes.Buffer
	check(t, p.WriteUncompressed(&file))
	parsed, err := pprof.Parse(file.Bytes(), fileName)
	check(t, err)
	return parsed
}

func export(t *testing.T, p *store.Profile) *profile.Profile {
	t.Helper()
	var file bytes.Buffer
	check(t, pprof.Write(&file, p))
	exported, err := profile.Parse(&file)
	check(t, err)
	return exported
}

func TestKindAndModeAreToldFromTheContent(t *testing.T) {
	for _, c := range []struct {
		valueType, leaf, file string
		duration              time.Duration
		kind                  store.Kind
		mode                  store.Mode
	}{
		{"cpu", "f", "", 0, store.CPU, store.Rate},
		{"samples", "f", "", 0, store.CPU, store.Rate},
		{"wall", "f", "", 0, store.Wall, store.Rate},
		{"alloc_space", "f", "", 0, store.Heap, store.Cumulative},
		{"alloc_space", "f", "", time.Second, store.Heap, store.Rate},
		{"inuse_space", "f", "", 0, store.Heap, store.Snapshot},
		{"goroutine", "f", "", 0, store.Goroutine, store.Snapshot},
		{"delay", "sync.(*Mutex).Unlock", "block.pb", 0, store.Mutex, store.Cumulative},
		{"delay", "runtime.chanrecv1", "mutex.pb", 0, store.Block, store.Cumulative},
		{"delay", "f", "block.pb", time.Second, store.Block, store.Rate},
		{"delay", "f", "blocks/1.pb", 0, store.Mutex, store.Cumulative},
		{"page_faults", "f", "", 0, "page_faults", store.Rate},
	} {
		file := oneSample(c.valueType, c.leaf)
		file.DurationNanos = int64(c.duration)
		if p := parse(t, file, c.file); p.Kind != c.kind || p.Types[0].Mode != c.mode {
			t.Errorf("%+v: got %s, %v", c, p.Kind, p.Types[0].Mode)
		}
	}
}

func TestInlinedFramesKeepTheirOrder(t *testing.T) {
	p := parse(t, oneSample("cpu", "inner", "outer"), "")
	if got := p.Samples[0].Stack.Frame.Names(); !slices.Equal(got, []string{"inner", "outer"}) {
		t.Errorf("got %v", got)
	}
	if lines := export(t, p).Sample[0].Location[0].Line; len(lines) != 2 || lines[0].Function.Name != "inner" {
		t.Errorf("the export has %+v", lines)
	}
}

func TestDeltaWithANamelessTypeAndNoSymbols(t *testing.T) {
	file := oneSample("")
	file.Sample[0].Value[0], file.Location[0].Address = -5, 0x10
	p := parse(t, file, "")
	if s := p.Samples[0]; p.Check() != nil || s.Values[0] != -5 || s.Stack.Frame.Names()[0] != "0x10" {
		t.Errorf("got %+v at %+v: %v", s, s.Stack.Frame, p.Check())
	}
}

// One object of 1024 bytes, sampled every 1024, stands for 1/(1-1/e) of them.
func TestLegacyHeapIsScaledUp(t *testing.T) {
	p, err := pprof.Parse([]byte("heap profile: 1: 1024 [1: 1024] @ heap_v2/1024\n1: 1024 [1: 1024] @ 0x10\n"), "")
	if check(t, err); !slices.Equal(p.Samples[0].Values, []int64{1, 1619}) {
		t.Errorf("got %v of %v", p.Samples[0].Values, p.Types)
	}
}

func TestAwkwardLabelsSurviveExport(t *testing.T) {
	p := parse(t, oneSample("cpu", "f"), "")
	p.Samples[0].Labels = []store.Label{{Key: "tid", Numeric: true}, {Key: "text", Value: "\xff"}, {Key: "text", Value: "again"}}
	s := export(t, p).Sample[0]
	if !slices.Equal(s.NumLabel["tid"], []int64{0}) || !slices.Equal(s.Label["text"], []string{"\xff", "again"}) {
		t.Errorf("got %v and %q", s.NumLabel, s.Label)
	}
}

func TestTextProfileThatIsCutShortIsRefused(t *testing.T) {
	for _, whole := range []string{
		"goroutine profile: total 11\n10 @ 0x47e372 0x41f264\n\n1 @ 0x4fb107 0x4fb131\n",
		"heap profile: 3: 96 [5: 160] @ heap/1048576\n2: 64 [4: 128] @ 0x47e372 0x41f264\n1: 32 [1: 32] @ 0x4fb107 0x4fb131\n",
	} {
		for _, text := range []string{whole, strings.TrimSpace(whole), strings.ReplaceAll(whole, "\n", "\r\n"), strings.ReplaceAll(whole, "\n", " \r")} {
			if p, err := pprof.Parse([]byte(text), ""); err != nil || len(p.Samples) != 2 {
				t.Errorf("%q: got %+v, %v", text, p, err)
			}
		}
		for _, length := range []int{strings.Index(whole, "\n") + 1, strings.Index(whole, "f264")} {
			if _, err := pprof.Parse([]byte(whole[:length]), ""); err == nil || !strings.Contains(err.Error(), "truncated") {
				t.Errorf("%q: got %v", whole[:length], err)
			}
		}
	}
}

func TestBinaryCPUProfileWithoutItsEndMarkerIsRefused(t *testing.T) {
	whole, err := binary.Append(nil, binary.LittleEndian, []uint64{0, 3, 0, 10_000, 0, 7, 2, 0x4010, 0x4020, 0, 1, 0})
	check(t, err)
	if p, err := pprof.Parse(whole, ""); err != nil || p.Samples[0].Values[0] != 7 {
		t.Errorf("got %+v, %v", p, err)
	}
	if _, err := pprof.Parse(whole[:len(whole)-3*8], ""); err == nil || !strings.Contains(err.Error(), "truncated") {
		t.Errorf("got %v", err)
	}
}

func TestMillionsOfEmptyRecordsAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	if _, err := pprof.Parse(bytes.Repeat([]byte{2<<3 | 2, 0}, 1<<23+1), ""); !errors.Is(err, store.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestMillionsOfLabelsOrLinesAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	formattest.Large(t)
	half := func(field, part byte) []byte {
		parts := bytes.Repeat([]byte{part<<3 | 2, 0}, 1<<23+1)
		return append(binary.AppendUvarint([]byte{field<<3 | 2}, uint64(len(parts))), parts...)
	}
	if _, err := pprof.Parse(append(half(2, 3), half(4, 4)...), ""); !errors.Is(err, store.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestGosTextProfilesSayWhetherTheyAreMutexOrBlock(t *testing.T) {
	const records = "\ncycles/second=1000000000\n5000 2 @ 0x47e372 0x41f264\n"
	for head, want := range map[string]store.Kind{"--- contention:": store.Block, "--- mutex:": store.Mutex} {
		for _, name := range []string{"standard input", "blockchain.txt"} {
			if p, err := pprof.Parse([]byte(head+records), name); err != nil || p.Kind != want {
				t.Errorf("%s in %s: got %+v, %v", head, name, p, err)
			}
		}
	}
}

func TestGosTextProfilesHaveNamesAndLabelsInComments(t *testing.T) {
	const frame = "#\t0x401010\tmain.(*T).wait+0x10\t\t/my src/m.go:10\n"
	for _, text := range []string{
		"goroutine profile: total 3\n3 @ 0x401011\n# labels: {\"a\":\"x, \\\"y\"}\n" + frame,
		"heap profile: 1: 8 [1: 8] @ heap/2\n1: 8 [1: 8] @ 0x401011\n" + frame + "\n# runtime.MemStats\n# Alloc = 8\n",
		"--- mutex:\ncycles/second=1000000000\n5000 2 @ 0x401011\n" + frame,
	} {
		p, err := pprof.Parse([]byte(text), "")
		check(t, err)
		s := p.Samples[0]
		if !slices.Equal(s.Stack.Frame.Lines, []store.Line{{Function: "main.(*T).wait", File: "/my src/m.go", Line: 10}}) ||
			strings.Contains(text, "labels") != slices.Contains(s.Labels, store.Label{Key: "a", Value: `x, "y`}) {
			t.Errorf("%q gave %+v with %v", text, s.Stack.Frame, s.Labels)
		}
	}
}

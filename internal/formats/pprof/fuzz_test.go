package pprof

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/store"
)

// seed returns a profile with inlining, recursion, an empty stack and every sort of label.
func seed(tb testing.TB) []byte {
	m := &profile.Mapping{ID: 1, File: "/bin/app", Start: 0x1000, Limit: 0x2000}
	f, g := &profile.Function{ID: 1, Name: "f"}, &profile.Function{ID: 2, Name: "g", StartLine: 3}
	a := &profile.Location{ID: 3, Mapping: m, Address: 0x1010, Line: []profile.Line{{Function: f, Line: 7}, {Function: g}}}
	b := &profile.Location{ID: 1, Address: 5}
	var file bytes.Buffer
	err := (&profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "ns"}, {Type: "more"}}, TimeNanos: 1e18,
		Mapping: []*profile.Mapping{m}, Function: []*profile.Function{f, g}, Location: []*profile.Location{a, b},
		Sample: []*profile.Sample{
			{Location: []*profile.Location{a, a, b}, Value: []int64{1, -2, 1 << 40}, Label: map[string][]string{"k": {"v", "w"}}},
			{Location: []*profile.Location{b, b}, Value: []int64{3, 4, 0}, NumLabel: map[string][]int64{"n": {0, 0, 9}}, NumUnit: map[string][]string{"n": {"", "bytes", ""}}},
			{Value: []int64{5, 6, 0}},
		},
	}).WriteUncompressed(&file)
	if err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

func FuzzOutlineAgreesWithTheLibrary(f *testing.F) {
	f.Add(seed(f))
	f.Add([]byte("heap profile: 1: 2 [3: 4] @ heap/5\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		o := scan(data)
		Recognise(data)
		// The library lets an integer run past 64 bits, where the outline stops.
		if p, err := profile.ParseUncompressed(data); err == nil && !o.cutShort && (o.timeNanos != p.TimeNanos || o.samples != len(p.Sample)) {
			t.Errorf("the outline is %+v of %d samples at %d", o, len(p.Sample), p.TimeNanos)
		}
	})
}

func FuzzQuickParseAgreesWithTheLibrary(f *testing.F) {
	data := seed(f)
	if _, err := parseQuickly(data, scan(data), nil); err != nil {
		f.Fatal("the seed is not parsed quickly")
	}
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := parseQuickly(data, scan(data), nil)
		if err != nil {
			return
		}
		want, err := parseFully(data, scan(data), nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range slices.Concat(got.Samples, want.Samples) {
			slices.SortStableFunc(s.Labels, func(a, b store.Label) int {
				return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(rank(a), rank(b)))
			})
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

// rank puts strings before numbers, as the library does.
func rank(l store.Label) int {
	if l.Numeric {
		return 1
	}
	return 0
}

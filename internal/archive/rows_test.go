package archive

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/archive/s3"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestGrowthSnapshotsAndUnits(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s, stack := h.start("api"), stackOf("main", "f")
	types := []store.ValueType{{Name: "alloc", Unit: "kilobytes", Mode: store.Cumulative}, {Name: "inuse", Unit: "bytes", Mode: store.Snapshot}}
	for _, values := range [][]int64{{100, 7}, {150, 0}, {150, 9}, {20, 9}, {math.MaxInt64, 9}} {
		_, err := s.WriteProfile(&store.Profile{Kind: store.Heap, Types: types, Samples: []store.Sample{{Stack: stack, Values: values}}})
		check(t, err)
		h.ship(to)
	}
	got := map[bool]string{}
	for _, r := range rowsOf[sampleRow](t, to, "samples") {
		got[r.Snapshot] += fmt.Sprintf("%d %s %v, ", r.Value, r.Unit, r.Stack)
	}
	equal(t, "growth", got[false], "102400 bytes [main f], 51200 bytes [main f], 20480 bytes [main f], 9223372036854775787 kilobytes [main f], ")
	equal(t, "snapshots", got[true], "7 bytes [main f], 0 bytes [], 9 bytes [main f], 9 bytes [main f], 9 bytes [main f], ")
}

func TestInlinedFramesLabelsAndBadText(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s, err := h.StartSession(store.SessionOptions{Name: "api", Labels: map[string]string{"host": "a\xff"}})
	check(t, err)
	check(t, s.WriteSample(store.TimedSample{
		Time: noon, Thread: &store.Thread{Name: "worker", ID: 7},
		Stack: store.NewStack(store.NewFrame("\xff"), &store.Frame{Lines: []store.Line{
			{Function: "inner", File: "a.go", Line: 31, StartLine: 30}, {Function: "outer", File: "a.go", Line: 12, StartLine: 10},
		}}),
		Labels: []store.Label{{Key: "tag", Value: "x"}, {Key: "tag", Value: "y"}, {Key: "size", Numeric: true, Number: 8}},
	}))
	h.ship(to)
	r := rowsOf[sampleRow](t, to, "samples")[0]
	equal(t, "row", fmt.Sprintf("%q %q %v %v %v", r.Stack, r.Sites, r.Labels, r.SampleLabels, r.thread),
		`["�" "outer" "inner"] ["" "_[a.go:12:10]" "_[a.go:31:30]_[i]"] map[host:a�] map[size:8 tag:x,y] {worker 0 7}`)
	equal(t, "time", r.Time, noon.UnixMicro())
}

func TestHalvesArePairedAcrossRuns(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s, other := h.start("api"), &store.Thread{ID: 2}
	for _, m := range []store.Marker{
		{Phase: markers.Start, Start: noon},
		{Phase: markers.Start, Start: noon.Add(10)},
		{Phase: markers.End, End: noon.Add(11), Thread: other},
		{Phase: markers.End, End: noon.Add(13)},
		{Phase: markers.End, End: noon.Add(50)},
		{Phase: markers.End, Start: noon.Add(60), End: noon.Add(67)},
		{Phase: markers.Instant, Start: noon},
	} {
		m.Name = "select"
		check(t, s.WriteMarker(m))
		h.ship(to)
	}
	var got []string
	for _, r := range rowsOf[markerRow](t, to, "markers") {
		if got = append(got, r.Phase); r.Duration != nil {
			got = append(got, fmt.Sprint(*r.Duration))
		}
	}
	equal(t, "markers", strings.Join(got, " "), "start start end end 3 end 50 end 7 instant")
}

func TestStartsThatNeverEndAreBounded(t *testing.T) {
	var c cursor
	for range 2 * maxOpen {
		c.duration(&store.Marker{Phase: markers.Start, Start: noon})
	}
	equal(t, "starts", len(c.Open), maxOpen)
}

func TestRecordsGoToTheirOwnDay(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s, midnight := h.start("api"), time.Date(2026, 3, 2, 1, 0, 0, 0, time.FixedZone("", 3600))
	for range 2 * encodeBytes / rowBytes { // more days than have writers, in turns
		for day := range maxWriters + 1 {
			check(t, s.WriteMarker(h.marker(midnight.AddDate(0, 0, day))))
		}
	}
	check(t, s.WriteMarker(h.marker(midnight.Add(-1))))
	h.ship(to)
	wantOnce(t, to, h.written)
	var days []string
	for _, key := range keysOf(t, to, "markers") {
		days = append(days, strings.TrimPrefix(path.Dir(path.Dir(key)), "markers/day=2026-03-"))
	}
	equal(t, "days", strings.Join(days, " "), "01 02 03 04 05 06")
}

func TestBatchesStaySmallWhateverTheStoreHolds(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s, noise := h.start("api"), make([]byte, 2000)
	for range 1000 {
		m := h.marker(noon)
		rand.Read(noise)
		m.Attrs = []markers.Attr{markers.String("noise", hex.EncodeToString(noise))}
		check(t, s.WriteMarker(m))
	}
	largest := 0
	a := h.archiver(hooked{to, func(write func() error) error {
		defer func() {
			for _, f := range to.files {
				largest = max(largest, len(f.Data))
			}
		}()
		return write()
	}})
	a.batchBytes = 2 * encodeBytes
	result, err := a.Ship(t.Context())
	check(t, err)
	if int64(largest) > a.batchBytes || result.Bytes < 3*a.batchBytes {
		t.Errorf("of %d bytes, one object had %d, with a limit of %d", result.Bytes, largest, a.batchBytes)
	}
	wantOnce(t, to, h.written)
}

func TestAwkwardNamesStayInOneFolder(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", 500)
	want := map[string]string{
		"api-1.4_B": "api-1.4_B", "../a/b": "..%2Fa%2Fb", "..": ".%2E", `k=v\50% *`: "k%3Dv%5C50%25%20%2A",
		"NULL": "%4EULL", nullSlug: "%5F" + nullSlug[1:], "é\xff": "%C3%A9%EF%BF%BD",
	}
	h, to := newHost(t, nil), folder(t.TempDir())
	for name, escaped := range want {
		equal(t, name, slug(name), escaped)
		h.start(name)
	}
	h.start(long + "1")
	h.start(long + "2")
	h.ship(to)
	folders := map[string]bool{}
	for _, key := range keysOf(t, to, "sessions") {
		folders[path.Dir(key)] = true
	}
	equal(t, "folders", len(folders), len(want)+2)
	equal(t, "the long name is whole", slices.ContainsFunc(rowsOf[sessionRow](t, to, "sessions"), func(r sessionRow) bool { return r.Name == long+"1" }), true)
}

func TestEveryTableHasAFile(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	for range 2 {
		h.start("api")
		h.ship(to)
	}
	for _, table := range []string{"samples", "markers", "counters"} {
		equal(t, "files of "+table, len(keysOf(t, to, table)), 1)
	}
}

func TestMistypedURLIsNoFolder(t *testing.T) {
	for _, text := range []string{"", "gs://bucket", "s3:/bucket", "https://host/bucket", "s3://", "s3://host:9000/bucket"} {
		if to, err := ParseDestination(text, s3.Options{}); err == nil {
			t.Errorf("%q is taken for %v", text, to)
		}
	}
}

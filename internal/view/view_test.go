package view

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var (
	cpuTime = store.ValueType{Name: "cpu", Unit: "nanoseconds"}
	delay   = store.ValueType{Name: "delay", Unit: "nanoseconds"}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func at(seconds int) time.Time { return time.Date(2020, 1, 1, 0, 0, seconds, 0, time.UTC) }

func profileOf(kind store.Kind, t store.ValueType, second int, value int64) *store.Profile {
	stack := store.NewStack(store.NewFrame("main"), store.NewFrame(fmt.Sprint("f", second)))
	return &store.Profile{Kind: kind, Time: at(second), Types: []store.ValueType{t}, Samples: []store.Sample{{Stack: stack, Values: []int64{value}}}}
}

type fixture struct {
	*testing.T
	*FS
	warnings []string
}

func newFixture(t *testing.T) *fixture {
	st, err := store.Open(t.TempDir(), nil)
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	f := &fixture{T: t, FS: New(st)}
	f.Warn = func(name, text string) { f.warnings = append(f.warnings, name+": "+text) }
	return f
}

// start begins a session with some profiles.
func (f *fixture) start(profiles ...*store.Profile) *store.Session {
	s, err := f.st.StartSession(store.SessionOptions{Name: "../<api>\x1b", Imported: true})
	check(f.T, err)
	for _, p := range profiles {
		_, err := s.WriteProfile(p)
		check(f.T, err)
	}
	return s
}

func (f *fixture) record(profiles ...*store.Profile) { check(f.T, f.start(profiles...).Close()) }

func (f *fixture) mark(s *store.Session, name string, count int) {
	var t store.Timeline
	for i := range count {
		t.Markers = append(t.Markers, store.Marker{Name: name, Phase: markers.Instant, Start: at(i)})
	}
	check(f.T, s.WriteTimeline(&t))
}

func (f *fixture) read(name string) []byte {
	f.Helper()
	data, err := fs.ReadFile(f.FS, name)
	check(f.T, err)
	return data
}

func (f *fixture) list(name string) (names []string) {
	f.Helper()
	entries, err := fs.ReadDir(f.FS, name)
	check(f.T, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func (f *fixture) pprof(name string) (p *profile.Profile, total int64) {
	f.Helper()
	p, err := profile.ParseData(f.read(name))
	check(f.T, err)
	for _, s := range p.Sample {
		total += s.Value[0]
	}
	return p, total
}

func (f *fixture) timeline(name string) store.Timeline {
	f.Helper()
	c, err := importer.Read(bytes.NewReader(f.read(name)), formats.Source{}, "")
	check(f.T, err)
	return c.Timeline
}

func TestItIsAFileSystem(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	check(t, fstest.TestFS(f.FS, "sessions"))

	s := f.start(profileOf(store.CPU, cpuTime, 1, 3), profileOf(store.Mutex, delay, 1, 4))
	f.mark(s, "request", 3)
	check(t, s.Close())
	f.start() // live, and empty
	check(t, fstest.TestFS(f.FS, "sessions/1/session.json", "sessions/1/cpu.pb.gz", "sessions/1/mutex.pb.gz",
		"sessions/1/firefox.json", "sessions/1/markers.jsonl", "sessions/2/firefox.json"))

	for _, name := range []string{"inbox", "sessions/0", "sessions/01", "sessions/+1", "sessions/3", "sessions/18446744073709551615", "sessions/2/cpu.pb.gz", "sessions/1/cpu.pb.gz/x"} {
		if _, err := f.Stat(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v, want that it does not exist", name, err)
		}
	}
}

func TestFilesHoldTheirOwnSession(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.record(profileOf(store.CPU, cpuTime, 1, 100))
	s := f.start(profileOf(store.CPU, cpuTime, 1, 3), profileOf(store.CPU, cpuTime, 2, 4), profileOf(store.Block, delay, 2, 50))
	f.mark(s, "request", 2)
	check(t, s.Close())

	for name, want := range map[string]int64{"1/cpu": 100, "2/cpu": 7, "2/block": 50, "last/cpu": 7} {
		if _, got := f.pprof("sessions/" + name + ".pb.gz"); got != want {
			t.Errorf("%s has the total %d, want %d", name, got, want)
		}
	}
	var session analysis.Session
	check(t, json.Unmarshal(f.read("sessions/2/session.json"), &session))
	if session.ID != 2 || session.Name != "../<api>\x1b" || session.Status != store.Closed || session.Profiles != 3 || session.Markers != 2 {
		t.Errorf("session.json says %+v", session)
	}
	if lines := f.read("sessions/2/markers.jsonl"); bytes.Count(lines, []byte("\n")) != 2 || bytes.Count(lines, []byte(`"name":"request"`)) != 2 {
		t.Errorf("markers.jsonl is %s", lines)
	}
	if got := f.timeline("sessions/2/firefox.json"); len(got.Samples) != 2 || len(got.Markers) != 2 {
		t.Errorf("firefox.json has %d samples and %d markers, want 2 of each", len(got.Samples), len(got.Markers))
	}
	if len(f.warnings) > 0 {
		t.Error(f.warnings)
	}
}

func TestHostileKindsAreHarmlessNames(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", 500)
	kinds := []store.Kind{"..", ".", "../../etc/passwd", "/", `a\b`, "-rf", "a b", "a%20b", "A", "a", "\x00", "\xff", "$(id)\n\x1b[2J", store.Kind(long + "1"), store.Kind(long + "2")}
	f := newFixture(t)
	var profiles []*store.Profile
	for i, kind := range kinds {
		profiles = append(profiles, profileOf(kind, cpuTime, 1, int64(i+1)))
	}
	f.record(profiles...)

	harmless := regexp.MustCompile(`^[a-z%][a-z0-9A-F%+._-]{0,200}$`)
	totals := map[string]int64{}
	for _, name := range f.list("sessions/1") {
		if !harmless.MatchString(name) {
			t.Errorf("a file is called %q", name)
		}
		if strings.HasSuffix(name, ".pb.gz") {
			_, totals[strings.ToLower(name)] = f.pprof("sessions/1/" + name)
		}
	}
	if got := slices.Compact(slices.Sorted(maps.Values(totals))); len(got) != len(kinds) {
		t.Errorf("%d kinds gave %v", len(kinds), totals)
	}
}

func TestValuesThatCannotBeAddedStillGiveFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.record(profileOf(store.CPU, cpuTime, 1, 3), profileOf(store.CPU, store.ValueType{Name: "cycles", Unit: "count"}, 2, 40))
	f.record(profileOf(store.Mutex, delay, 1, 5), profileOf(store.Block, delay, 1, 6))

	if p, total := f.pprof("sessions/1/cpu.pb.gz"); total != 3 || !strings.Contains(fmt.Sprint(p.Comments), "only cpu/nanoseconds") {
		t.Errorf("the total is %d, with the comments %q", total, p.Comments)
	}
	for _, name := range []string{"sessions/1/firefox.json", "sessions/2/firefox.json"} {
		if got := f.timeline(name); len(got.Samples) != 1 {
			t.Errorf("%s has %d samples, want 1", name, len(got.Samples))
		}
	}
	if len(f.warnings) != 3 {
		t.Errorf("want a warning for each file, got %q", f.warnings)
	}
}

func TestAnOpenFileOfALiveSessionStaysAsItWas(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s := f.start()
	f.mark(s, "before", 10_000) // too many for memory
	const name = "sessions/1/markers.jsonl"
	open, err := f.Open(name)
	check(t, err)
	defer open.Close()

	f.mark(s, "after", 5)
	check(t, s.Close())
	f.Refresh()
	now := f.read(name)

	stat, err := open.Stat()
	check(t, err)
	was, err := io.ReadAll(open)
	check(t, err)
	if len(was) <= maxInMemory || int64(len(was)) != stat.Size() || bytes.Count(was, []byte("\n")) != 10_000 {
		t.Errorf("read %d bytes in %d lines from a file of %d", len(was), bytes.Count(was, []byte("\n")), stat.Size())
	}
	if added, grew := bytes.CutPrefix(now, was); !grew || bytes.Count(added, []byte(`"after"`)) != 5 {
		t.Errorf("the file went from %d bytes to %d", len(was), len(now))
	}
}

func TestReadersBesideAWriterSeeWholeFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s := f.start(profileOf(store.CPU, cpuTime, 0, 1))
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for range 20 {
				f.Refresh()
				for _, name := range []string{"sessions/1/session.json", "sessions/last/firefox.json"} {
					if data, err := fs.ReadFile(f.FS, name); err != nil || !json.Valid(data) {
						t.Errorf("%s: %v: %s", name, err, data)
					}
				}
			}
		})
	}
	for i := range 20 {
		f.start(profileOf(store.CPU, cpuTime, i, 1))
		f.mark(s, "tick", 1)
	}
	readers.Wait()
}

func TestSessionsComeAndGo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	if _, err := f.Stat("sessions/last"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the last of no sessions: %v", err)
	}
	for id := 1; id <= 3; id++ {
		f.record(profileOf(store.CPU, cpuTime, 1, int64(id)))
		if _, total := f.pprof(fmt.Sprintf("sessions/%d/cpu.pb.gz", id)); total != int64(id) {
			t.Errorf("session %d has the total %d", id, total)
		}
	}
	_, _, err := f.st.PruneSessions(t.Context(), 2)
	check(t, err)
	if got := f.list("sessions"); !slices.Equal(got, []string{"1", "3"}) {
		t.Errorf("the sessions are %v", got)
	}
	if _, err := f.Open("sessions/2/cpu.pb.gz"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a pruned session's file: %v", err)
	}
}

func TestAWalkMakesNoFileAndAStatKeepsFew(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i := range 30 {
		f.start(profileOf(store.CPU, cpuTime, i, 1))
	}
	var files []string
	check(t, fs.WalkDir(f.FS, ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			files = append(files, name)
		}
		return err
	}))
	if len(files) != 30*4 || len(f.cache.sizes) != 0 {
		t.Fatalf("a walk of %d files made %d", len(files), len(f.cache.sizes))
	}
	sizes := map[string]int64{}
	for _, name := range files {
		stat, err := f.Stat(name)
		check(t, err)
		sizes[name] = stat.Size()
	}
	f.cache.mu.Lock() // files expire meanwhile
	if kept := len(f.cache.kept); kept > maxKept {
		t.Errorf("%d files are kept", kept)
	}
	f.cache.mu.Unlock()
	for _, name := range files { // most are made again, and must come out the same
		if got := len(f.read(name)); int64(got) != sizes[name] {
			t.Errorf("%s has %d bytes, and its size was given as %d", name, got, sizes[name])
		}
	}
}

func TestFirefoxHasTheEndOfALongSession(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.firefoxEvents = 10
	s := f.start()
	for i := range 50 {
		_, err := s.WriteProfile(profileOf(store.CPU, cpuTime, i*7%50, 1e6))
		check(t, err)
	}
	f.mark(s, "tick", 50)
	check(t, s.Close())

	got := f.timeline("sessions/1/firefox.json")
	if len(got.Samples) != 5 || len(got.Markers) != 5 || !got.Samples[0].Time.Equal(at(45)) {
		t.Errorf("got %d samples from %v and %d markers, want the last 5 of each", len(got.Samples), got.Samples[0].Time, len(got.Markers))
	}
	if len(f.warnings) != 1 {
		t.Errorf("the warnings are %q", f.warnings)
	}
}

func TestDamageLeavesWhatIsIntact(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s := f.start(profileOf(store.CPU, cpuTime, 1, 3))
	_, err := s.Append([]byte("soon to be damaged"))
	check(t, errors.Join(err, s.Close(), f.st.Close()))
	chunks, err := filepath.Glob(filepath.Join(f.st.Dir(), "chunks", "*"))
	check(t, err)
	for _, chunk := range chunks {
		data, err := os.ReadFile(chunk)
		check(t, err)
		check(t, os.WriteFile(chunk, bytes.Replace(data, []byte("soon"), []byte("SOON"), 1), 0o600))
	}
	check(t, os.Remove(filepath.Join(f.st.Dir(), "index.db")))
	st, err := store.Open(f.st.Dir(), &store.Options{ReadOnly: true})
	check(t, err)
	f.FS = New(st)

	if p, total := f.pprof("sessions/1/cpu.pb.gz"); total != 3 || !strings.Contains(fmt.Sprint(p.Comments), "partial") {
		t.Errorf("the total is %d, with the comments %q", total, p.Comments)
	}
	if got := f.timeline("sessions/1/firefox.json"); len(got.Samples) != 1 {
		t.Errorf("firefox.json has %d samples", len(got.Samples))
	}
}

func TestASessionThatIsGoneHasItsSummariesAsFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.st.SetLimits(store.Limits{MaxBytes: 1 << 20})
	check(t, err)
	s := f.start(profileOf(store.CPU, cpuTime, 1, 3), profileOf(store.CPU, cpuTime, 2, 4))
	check(t, s.Close())
	storetest.Flood(t, f.st, "../<api>\x1b")
	f.Refresh()
	if listed, files := f.list("sessions"), f.list("sessions/1"); !slices.Equal(listed, []string{"2"}) || !slices.Equal(files, []string{"cpu+summaries.pb.gz", "session.json"}) {
		t.Errorf("the sessions are %q, and the files of the first %q", listed, files)
	}
	if p, total := f.pprof("sessions/1/cpu+summaries.pb.gz"); total != 7 || !strings.Contains(fmt.Sprint(p.Comments), "rests on their summaries") {
		t.Errorf("got %d, with the comments %q", total, p.Comments)
	}
	if described := f.read("sessions/1/session.json"); !bytes.Contains(described, []byte(`"gone"`)) {
		t.Errorf("got %s", described)
	}
}

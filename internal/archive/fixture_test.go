package archive

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// A host has a store, in which each record that it writes has a number of its own.
type host struct {
	*testing.T
	*store.Store
	written []int64
	next    int64

	mu  sync.Mutex
	log strings.Builder
}

func newHost(t *testing.T, opts *store.Options) *host { return hostAt(t, t.TempDir(), opts) }

func hostAt(t *testing.T, dir string, opts *store.Options) *host {
	st, err := store.Open(dir, opts)
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	return &host{T: t, Store: st}
}

func (h *host) start(name string) *store.Session {
	s, err := h.StartSession(store.SessionOptions{Name: name})
	check(h.T, err)
	return s
}

func (h *host) number() int64 {
	h.next++
	h.written = append(h.written, h.next)
	return h.next
}

func stackOf(names ...string) *store.Stack {
	var frames []*store.Frame
	for _, name := range names {
		frames = append(frames, store.NewFrame(name))
	}
	return store.NewStack(frames...)
}

// write adds a record of each kind.
func (h *host) write(s *store.Session) {
	_, err := s.WriteProfile(&store.Profile{
		Kind: store.CPU, Time: noon, Types: []store.ValueType{{Name: "samples", Unit: "count"}},
		Samples: []store.Sample{{Stack: stackOf("main", "f"), Values: []int64{h.number()}}},
	})
	check(h.T, err)
	check(h.T, s.WriteSample(store.TimedSample{Time: noon, Stack: stackOf("main", "g"), Values: []int64{h.number()}}))
	check(h.T, s.WriteMarker(h.marker(noon)))
	check(h.T, s.WriteCounter(store.CounterValue{Counter: &store.Counter{Name: "rss"}, Time: noon, Value: float64(h.number())}))
	_, err = s.Append([]byte("no table has this"))
	check(h.T, err)
}

func (h *host) marker(at time.Time) store.Marker {
	return store.Marker{Name: "select", Phase: markers.Interval, Start: at, End: at.Add(time.Duration(h.number()))}
}

// bulky adds markers of a kilobyte each.
func (h *host) bulky(s *store.Session, n int) {
	for range n {
		m := h.marker(noon)
		m.Attrs = []markers.Attr{markers.String("padding", strings.Repeat("x", 1000))}
		check(h.T, s.WriteMarker(m))
	}
}

func shorten(d time.Duration) time.Duration { return min(d, 5*time.Millisecond) }

func (h *host) archiver(to Destination) *Archiver {
	return &Archiver{Store: h.Dir(), To: to, shorten: shorten, Log: func(format string, args ...any) {
		h.mu.Lock()
		defer h.mu.Unlock()
		fmt.Fprintf(&h.log, format+"\n", args...)
	}}
}

func (h *host) logged() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.String()
}

func (h *host) ship(to Destination) Result {
	h.Helper()
	result, err := h.archiver(to).Ship(h.Context())
	check(h.T, err)
	return result
}

// A memory is a Destination that costs no sync.
type memory struct {
	mu    sync.Mutex
	files fstest.MapFS
}

func newMemory() *memory { return &memory{files: fstest.MapFS{}} }

func (m *memory) String() string { return "memory" }

func (m *memory) Open(name string) (fs.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.files.Open(name)
}

func (m *memory) Get(_ context.Context, key string) ([]byte, string, error) {
	data, err := fs.ReadFile(m, key)
	return data, tagOf(data), err
}

func (m *memory) Put(_ context.Context, key string, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[key] = &fstest.MapFile{Data: data}
	return nil
}

func (m *memory) Swap(_ context.Context, key, tag string, data []byte) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.files[key]; f == nil && tag != "" || f != nil && tagOf(f.Data) != tag {
		return "", errChanged
	}
	m.files[key] = &fstest.MapFile{Data: data}
	return tagOf(data), nil
}

func filesOf(to Destination) fs.FS {
	if m, ok := to.(*memory); ok {
		return m
	}
	return os.DirFS(to.String())
}

func keysOf(t *testing.T, to Destination, table string) []string {
	keys, err := fs.Glob(filesOf(to), table+"/*/*/*")
	check(t, err)
	return keys
}

func rowsOf[Row any](t *testing.T, to Destination, table string) (all []Row) {
	t.Helper()
	for _, key := range keysOf(t, to, table) {
		data, err := fs.ReadFile(filesOf(to), key)
		check(t, err)
		rows, err := parquet.Read[Row](strings.NewReader(string(data)), int64(len(data)))
		check(t, err)
		all = append(all, rows...)
	}
	return all
}

// numbersIn returns the number of each record that was shipped, in order.
func numbersIn(t *testing.T, to Destination) (numbers []int64) {
	t.Helper()
	for _, r := range rowsOf[sampleRow](t, to, "samples") {
		numbers = append(numbers, r.Value)
	}
	for _, r := range rowsOf[markerRow](t, to, "markers") {
		numbers = append(numbers, *r.Duration)
	}
	for _, r := range rowsOf[counterRow](t, to, "counters") {
		numbers = append(numbers, int64(r.Value))
	}
	slices.Sort(numbers)
	return numbers
}

// wantOnce checks that the destination has each number once, and no other.
func wantOnce(t *testing.T, to Destination, numbers []int64) {
	t.Helper()
	surplus := map[int64]int{}
	for _, n := range numbersIn(t, to) {
		surplus[n]++
	}
	for _, n := range numbers {
		surplus[n]--
	}
	if maps.DeleteFunc(surplus, func(_ int64, n int) bool { return n == 0 }); len(surplus) > 0 {
		t.Fatalf("of %d records, %d are doubled (1) or dropped (-1): %.300s", len(numbers), len(surplus), fmt.Sprint(surplus))
	}
}

// statuses returns the rows of the sessions table, as in "1.2=closed" for a second revision.
func statuses(t *testing.T, to Destination) string {
	var all []string
	for _, r := range rowsOf[sessionRow](t, to, "sessions") {
		all = append(all, fmt.Sprintf("%d.%d=%s", r.Session, r.Revision, r.Status))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func chunksOf(h *host) []string {
	chunks, err := filepath.Glob(filepath.Join(h.Dir(), "chunks", "*.chunk"))
	check(h.T, err)
	return chunks
}

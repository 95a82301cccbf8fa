package store_test

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/store"
)

const (
	smallestBudget = 256 << 10
	smallBudget    = 1 << 20 // gives chunks of 16 KiB
)

var (
	cpuTime   = store.ValueType{Name: "cpu", Unit: "nanoseconds"}
	allocated = store.ValueType{Name: "alloc_space", Unit: "bytes", Mode: store.Cumulative}
	inUse     = store.ValueType{Name: "inuse_space", Unit: "bytes", Mode: store.Snapshot}
)

// at returns a moment some seconds into the tests' own day.
func at(seconds int) time.Time { return time.Date(2020, 1, 1, 0, 0, seconds, 0, time.UTC) }

func window(since, until int) store.Query { return store.Query{Since: at(since), Until: at(until)} }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error %q does not mention %q", err, text)
		}
	}
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is slow, and about arithmetic rather than goroutines")
	}
}

func errorOf[T any](_ T, err error) error { return err }

func open(t testing.TB, dir string, opts *store.Options) *store.Store {
	t.Helper()
	st, err := store.Open(dir, opts)
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	return st
}

// newStore returns an empty store. A budget of zero is the default.
func newStore(t testing.TB, budget int64) *store.Store {
	t.Helper()
	return open(t, t.TempDir(), &store.Options{MaxBytes: budget})
}

func reader(t testing.TB, dir string) *store.Store {
	t.Helper()
	return open(t, dir, &store.Options{ReadOnly: true})
}

func start(t testing.TB, st *store.Store, opts store.SessionOptions) *store.Session {
	t.Helper()
	s, err := st.StartSession(opts)
	check(t, err)
	return s
}

func named(name string) store.SessionOptions { return store.SessionOptions{Name: name} }

func imported(name string) store.SessionOptions {
	return store.SessionOptions{Name: name, Imported: true}
}

// record writes a whole session.
func record(t testing.TB, st *store.Store, opts store.SessionOptions, profiles ...*store.Profile) (id store.SessionID, receipts []store.Receipt) {
	t.Helper()
	s := start(t, st, opts)
	for _, p := range profiles {
		receipts = append(receipts, write(t, s, p))
	}
	check(t, s.Close())
	return s.ID(), receipts
}

func write(t testing.TB, s *store.Session, p *store.Profile) store.Receipt {
	t.Helper()
	receipt, err := s.WriteProfile(p)
	check(t, err)
	return receipt
}

// fill appends raw blocks of 1 KiB, and returns the index of the first.
func fill(t testing.TB, s *store.Session, bytes int) (first store.BlockIndex) {
	t.Helper()
	for n := range bytes >> 10 {
		i, err := s.Append(make([]byte, 1<<10))
		if check(t, err); n == 0 {
			first = i
		}
	}
	return first
}

// recordRaw writes a whole session of raw blocks.
func recordRaw(t testing.TB, st *store.Store, name string, bytes int) (store.SessionID, store.BlockIndex) {
	t.Helper()
	s := start(t, st, named(name))
	first := fill(t, s, bytes)
	check(t, s.Close())
	return s.ID(), first
}

// stacks maps a path such as "main;f" to a value.
type stacks = map[string]int64

func stackOf(path string) *store.Stack {
	var frames []*store.Frame
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == ';' }) {
		frames = append(frames, store.NewFrame(name))
	}
	return store.NewStack(frames...)
}

func pathOf(s *store.Stack) string {
	var names []string
	for ; s != nil; s = s.Caller {
		names = append(names, s.Frame.Names()...)
	}
	slices.Reverse(names)
	return strings.Join(names, ";")
}

func profileOf(kind store.Kind, t store.ValueType, second int, values stacks) *store.Profile {
	p := &store.Profile{Kind: kind, Time: at(second), Types: []store.ValueType{t}}
	for _, path := range slices.Sorted(maps.Keys(values)) {
		p.Samples = append(p.Samples, store.Sample{Stack: stackOf(path), Values: []int64{values[path]}})
	}
	return p
}

func cpuAt(second int, v int64) *store.Profile {
	return profileOf(store.CPU, cpuTime, second, stacks{"main": v})
}

func allocatedAt(second int, v int64) *store.Profile {
	return profileOf(store.Heap, allocated, second, stacks{"main": v})
}

func inUseAt(second int, v int64) *store.Profile {
	return profileOf(store.Heap, inUse, second, stacks{"main": v})
}

// answer returns the values of the default type that are not zero, having checked that
// Merge and CallTree agree on them.
func answer(t testing.TB, st *store.Store, q store.Query) stacks {
	t.Helper()
	p, err := st.Merge(t.Context(), q)
	tree, treeErr := st.CallTree(t.Context(), q)
	if errors.Is(err, store.ErrNoData) && errors.Is(treeErr, store.ErrNoData) && !errors.Is(err, store.ErrPartial) {
		return stacks{}
	}
	check(t, errors.Join(err, treeErr))
	merged, walked := stacks{}, stacks{"": tree.Total}
	for _, s := range p.Samples {
		merged[pathOf(s.Stack)] += s.Values[p.DefaultIndex()]
	}
	var path []string
	for _, call := range tree.Calls {
		path = append(path[:call.Depth], tree.Sites[call.Site].Function)
		walked[strings.Join(path, ";")] += call.Self
		walked[""] -= call.Self
	}
	if dropZeros(merged); !maps.Equal(merged, dropZeros(walked)) {
		t.Fatalf("Merge gives %v, and CallTree %v", merged, walked)
	}
	return merged
}

func dropZeros(values stacks) stacks {
	maps.DeleteFunc(values, func(_ string, v int64) bool { return v == 0 })
	return values
}

func wantAnswer(t testing.TB, st *store.Store, q store.Query, want stacks) {
	t.Helper()
	if got := answer(t, st, q); !maps.Equal(got, want) {
		t.Fatalf("%+v:\n got %v\nwant %v", q, got, want)
	}
}

func wantTotal(t testing.TB, st *store.Store, q store.Query, want int64) {
	t.Helper()
	var got int64
	for _, v := range answer(t, st, q) {
		got += v
	}
	if got != want {
		t.Errorf("%+v: the total is %d, want %d", q, got, want)
	}
}

func collect[T any](t testing.TB, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		check(t, err)
		all = append(all, item)
	}
	return all
}

func sessionsOf(t testing.TB, st *store.Store) []store.SessionInfo {
	t.Helper()
	return collect(t, st.Sessions(t.Context(), store.Query{}))
}

func wantSessions(t testing.TB, st *store.Store, q store.Query, want ...store.SessionID) {
	t.Helper()
	var got []store.SessionID
	for _, s := range collect(t, st.Sessions(t.Context(), q)) {
		got = append(got, s.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%+v: got the sessions %v, want %v", q, got, want)
	}
}

func statsOf(t testing.TB, st *store.Store) store.Stats {
	t.Helper()
	stats, err := st.Stats(t.Context())
	check(t, err)
	return stats
}

func matching(t testing.TB, texts ...string) (q store.Query) {
	t.Helper()
	for _, text := range texts {
		m, err := store.ParseMatcher(text)
		check(t, err)
		q.Labels = append(q.Labels, m)
	}
	return q
}

// filesIn describes everything in a folder, so that any change shows.
func filesIn(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, filepath.Walk(dir, func(path string, stat fs.FileInfo, err error) error {
		if err == nil && !stat.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			files[path] = fmt.Sprint(stat.ModTime(), string(data))
		}
		return err
	}))
	return files
}

// noise returns a name that does not compress.
func noise(r *rand.Rand) string { return fmt.Sprintf("%016x%016x", r.Uint64(), r.Uint64()) }

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

const tracedRoutes = 6

// traceOf returns bytes that do not compress, and that tell which request they are of.
func traceOf(request, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(request)}).Read(data) // it never fails
	return data
}

// tracedStore has had 60 requests, each with a trace of its own, and has evicted them. Those from 30
// to 35 are the slowest of their routes.
func tracedStore(t *testing.T, traceBytes int) (*store.Store, store.SessionID) {
	st := newStore(t, 8<<20)
	s := start(t, st, imported("api"))
	for i := range 10 * tracedRoutes {
		took := time.Duration([]int{1, 2, 3, 4, 5, 99, 9, 8, 7, 6}[i/tracedRoutes]) * time.Millisecond
		check(t, s.WriteMarker(store.Marker{Name: fmt.Sprint("/route", i%tracedRoutes), Phase: markers.Interval, Start: at(2 * i), End: at(2 * i).Add(took)}))
		check(t, errorOf(s.WriteTrace(store.Trace{Start: at(2 * i), End: at(2*i + 1), Data: traceOf(i, traceBytes)})))
	}
	check(t, errors.Join(s.Close(), st.Summarise()))
	if both := collect(t, st.TraceInfos(t.Context(), summarised)); len(both) != 10*tracedRoutes {
		t.Errorf("while the chunks exist there are %d traces", len(both))
	}
	check(t, st.EvictAll())
	return st, s.ID()
}

// keptRequests returns those whose traces are left.
func keptRequests(t *testing.T, st *store.Store) (requests []int) {
	t.Helper()
	for _, kept := range collect(t, st.Traces(t.Context(), summarised)) {
		i := int(kept.Start.Sub(at(0)) / (2 * time.Second))
		if requests = append(requests, i); !bytes.Equal(kept.Data, traceOf(i, len(kept.Data))) || len(kept.Data) == 0 {
			t.Errorf("the trace of request %d has changed", i)
		}
	}
	if infos := collect(t, st.TraceInfos(t.Context(), summarised)); len(infos) != len(requests) {
		t.Errorf("there are %d traces, and %d are described", len(requests), len(infos))
	}
	return requests
}

func traceFiles(t *testing.T, st *store.Store) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(st.Dir(), "summaries", "*.trace"))
	check(t, err)
	return paths
}

func TestTracesOfEachRoutesSlowestOutliveTheirChunks(t *testing.T) {
	t.Parallel()
	st, _ := tracedStore(t, 5000)
	kept := keptRequests(t, st)
	if len(kept) != 3*tracedRoutes || kept[0] != 30 || kept[len(kept)-1] != 47 {
		t.Errorf("got %v, want the three slowest of each route", kept)
	}
	if plain := collect(t, st.Traces(t.Context(), store.Query{})); len(plain) > 0 {
		t.Error("a query that did not ask for summaries has met a kept trace")
	}
	backup := filepath.Join(t.TempDir(), "backup")
	check(t, st.Backup(t.Context(), backup))
	if copied := keptRequests(t, reader(t, backup)); !slices.Equal(copied, kept) {
		t.Errorf("the backup has %v", copied)
	}
	check(t, os.Remove(filepath.Join(st.Dir(), "summaries", "manifest")))
	if check(t, st.Summarise()); !slices.Equal(keptRequests(t, st), kept) {
		t.Error("they were lost with the manifest")
	}
}

func TestKeptTracesTakeASixteenthAndEachRouteComesFirst(t *testing.T) {
	t.Parallel()
	st, _ := tracedStore(t, 70<<10) // seven fit
	if kept := keptRequests(t, st); len(kept) != 7 || !slices.Equal(kept[:tracedRoutes], []int{30, 31, 32, 33, 34, 35}) {
		t.Errorf("got %v", kept)
	}
}

func TestKeptTracesAreDeletedWithTheirSession(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*store.Store, store.SessionID) error{
		"prune": func(st *store.Store, id store.SessionID) error {
			_, _, err := st.PruneSessions(t.Context(), id)
			return err
		},
		"age": func(st *store.Store, _ store.SessionID) error { return errorOf(st.Prune(store.Limits{MaxAge: 1})) },
		"time": func(st *store.Store, _ store.SessionID) error {
			return errorOf(st.DiscardBefore(t.Context(), at(1000)))
		},
	} {
		st, id := tracedStore(t, 100)
		if check(t, remove(st, id)); len(traceFiles(t, st)) > 0 {
			t.Errorf("%s left %v", name, traceFiles(t, st))
		}
	}
}

func TestDamageToAKeptTraceIsReported(t *testing.T) {
	t.Parallel()
	st, _ := tracedStore(t, 20)
	path := traceFiles(t, st)[0]
	sound, err := os.ReadFile(path)
	check(t, err)
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 0x40
		check(t, os.WriteFile(path, flipped, 0o600))
		var last error
		for _, last = range st.Traces(t.Context(), summarised) { //nolint:revive // only the last matters
		}
		wantError(t, last, store.ErrPartial)
	}
	v, err := st.Verify(t.Context())
	if check(t, err); len(v.Damage) != 1 || v.Damage[0].Path != path {
		t.Errorf("got %+v", v.Damage)
	}
	check(t, os.WriteFile(path, sound, 0o600))
}

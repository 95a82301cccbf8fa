package store_test

import (
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store"
)

// everyKindOfRecord writes them into one chunk, and returns their entries.
func everyKindOfRecord(f testing.TB, st *store.Store) (entries [][]byte) {
	s, thread := start(f, st, named("api")), &store.Thread{Name: "main"}
	for _, p := range []*store.Profile{cpuAt(0, 1), allocatedAt(0, 1), allocatedAt(1, 2), inUseAt(0, 1), inUseAt(1, 2)} {
		write(f, s, p)
	}
	sample := store.TimedSample{Time: at(1), Thread: thread, Stack: stackOf("main;f"), Labels: []store.Label{{Key: "k", Value: "v"}}}
	marker := store.Marker{Type: markers.Text, Name: "m", Start: at(1), Thread: thread, Attrs: []markers.Attr{markers.String("name", "x")}}
	check(f, errors.Join(
		errorOf(s.Append([]byte("raw"))), s.WriteSample(sample), s.WriteMarker(marker),
		s.WriteCounter(store.CounterValue{Counter: &store.Counter{Name: "c"}, Value: 0.5}),
		s.Pause("p"), s.Resume("p"), s.WriteOverhead(store.Overhead{}),
		s.WriteTimeline(&store.Timeline{Samples: []store.TimedSample{sample}, Markers: []store.Marker{marker}}), s.Close(),
	))
	for _, r := range collect(f, st.Records(f.Context(), store.Query{})) {
		entries = append(entries, r.Entry)
	}
	return entries
}

func lastError[T any](items iter.Seq2[T, error]) (last error) {
	for _, err := range items {
		last = errors.Join(last, err)
	}
	return last
}

// FuzzRecord puts any entry, with a right checksum, in the place of a sound one.
func FuzzRecord(f *testing.F) {
	st := newStore(f, 0)
	sound := everyKindOfRecord(f, st)
	for i, entry := range sound {
		f.Add(uint8(i), entry)
	}
	f.Add(uint8(3), []byte{17, 5})
	f.Add(uint8(3), []byte{18, 1, 0, 0, 'x'})
	f.Fuzz(func(t *testing.T, position uint8, entry []byte) {
		if len(entry) == 0 {
			return
		}
		entries := slices.Clone(sound)
		entries[int(position)%len(entries)] = entry
		ctx, dir, all := t.Context(), filepath.Join(st.Dir(), "fuzzed"), store.Query{}
		defer os.RemoveAll(dir)
		m, err := chunkmgr.Open(dir, nil)
		check(t, err)
		w := mmapring.New(m).NewWriter(0)
		check(t, errors.Join(errorOf(w.Rotate(entries...)), w.Close()))

		st, damaged := reader(t, dir), len(damageIn(t, dir)) > 0
		errs := []error{
			lastError(st.Sessions(ctx, matching(t, "k=v"))), lastError(st.Records(ctx, all)), lastError(st.RawBlocks(ctx, all)),
			lastError(st.Profiles(ctx, all)), lastError(st.Samples(ctx, all)), lastError(st.Markers(ctx, all)),
			lastError(st.Counters(ctx, all)), lastError(st.Pauses(ctx, all)), lastError(st.Overheads(ctx, all)),
		}
		for _, name := range []string{cpuTime.Name, allocated.Name, inUse.Name, "samples"} {
			errs = append(errs, errorOf(st.Merge(ctx, store.Query{Type: name})), errorOf(st.CallTree(ctx, store.Query{Type: name})))
		}
		for _, err := range errs {
			if errors.Is(err, store.ErrDamaged) && !damaged {
				t.Fatalf("verify has missed this: %v", err)
			}
		}
	})
}

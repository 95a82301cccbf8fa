package store_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestLongestAndUnpairedMarkersAgreeWithAllOfThem(t *testing.T) {
	st, err := store.Open(t.TempDir(), &store.Options{MaxBytes: 8 << 20})
	check(t, err)
	defer st.Close()
	s, err := st.StartSession(store.SessionOptions{})
	check(t, err)
	random, began := rand.New(rand.NewPCG(1, 2)), time.Unix(1e9, 0)
	var open, closed []store.Marker
	for i := range 60_000 {
		now := began.Add(time.Duration(i/2) * time.Millisecond) // so that some start together
		if len(open) < 40 {
			open = append(open, store.Marker{Name: fmt.Sprint("n", i%50), Phase: markers.Start, Start: now})
			check(t, s.WriteMarker(open[len(open)-1]))
			continue
		}
		at := 3 + random.IntN(len(open)-3) // the first three never end
		m := open[at]
		m.Phase, m.End = markers.End, now
		check(t, s.WriteMarker(m))
		open, closed = slices.Delete(open, at, at+1), append(closed, m)
	}
	lengths := func(all []store.Marker, name string) (lengths []time.Duration) {
		for _, m := range all {
			if name == "" || m.Name == name {
				lengths = append(lengths, m.End.Sub(m.Start))
			}
		}
		return lengths
	}
	slices.SortFunc(closed, func(a, b store.Marker) int { return cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start)) })
	for range 2 { // scanned, and then from the index
		for _, name := range []string{"", "n7", "absent"} {
			for _, n := range []int{0, 1, 2, 20} {
				got, err := st.LongestMarkers(t.Context(), store.Query{}, n, func(m *store.Marker) bool { return name == "" || m.Name == name })
				want := lengths(closed, name)
				if check(t, err); !slices.Equal(lengths(got, ""), want[:min(cmp.Or(n, len(want)), len(want))]) {
					t.Errorf("the longest %d of %q are %.200v", n, name, fmt.Sprint(lengths(got, "")))
				}
			}
		}
		balance, halves := 0, collect(t, st.UnpairedMarkers(t.Context(), store.Query{}))
		for _, m := range halves {
			balance += map[markers.Phase]int{markers.Start: 1, markers.End: -1}[m.Phase]
		}
		if balance != len(open) || len(halves) > 3*len(open) || !halves[0].Start.Equal(began) {
			t.Errorf("%d halves leave %d open, and not %d", len(halves), balance, len(open))
		}
		check(t, s.Close())
		check(t, st.Reindex(t.Context()))
	}
}

func TestTracesAreFoundByTimeAndCopied(t *testing.T) {
	st, err := store.Open(t.TempDir(), nil)
	check(t, err)
	defer st.Close()
	s, err := st.StartSession(store.SessionOptions{Imported: true})
	check(t, err)
	at := func(second int64) time.Time { return time.Unix(1e9+second, 0) }
	data := bytes.Repeat([]byte("events"), 1000)
	size, err := s.WriteTrace(store.Trace{Start: at(0), End: at(1), Data: []byte("first")})
	check(t, err)
	check(t, s.WriteTimeline(&store.Timeline{Traces: []store.Trace{{Start: at(5), End: at(7), Data: data}}}))
	if _, err := s.WriteTrace(store.Trace{Start: at(1), End: at(0)}); err == nil || size == 0 {
		t.Errorf("a trace that runs backwards was taken, or a good one took %d bytes", size)
	}
	copied, err := st.StartSession(store.SessionOptions{Imported: true})
	check(t, err)
	check(t, copied.AppendSession(t.Context(), st, s.ID()))
	q := store.Query{Sessions: []store.SessionID{copied.ID()}, Since: at(6)}
	traces, infos := collect(t, st.Traces(t.Context(), q)), collect(t, st.TraceInfos(t.Context(), q))
	if len(traces) != 1 || !bytes.Equal(traces[0].Data, data) || len(infos) != 1 || !infos[0].End.Equal(at(7)) || infos[0].Bytes > 200 {
		t.Errorf("got %d traces, and %+v", len(traces), infos)
	}
}

package archive

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/store"
)

func TestSummariesOfWhatWasNeverShippedAreShippedOnce(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, &store.Options{MaxBytes: 1 << 20}), newMemory()
	record := func() {
		s, err := h.StartSession(store.SessionOptions{Name: "api", Imported: true})
		check(t, err)
		h.write(s)
		for i, level := range []int64{100, 300, 200} {
			_, err = s.WriteProfile(&store.Profile{
				Kind: store.Heap, Time: noon.Add(time.Duration(i) * time.Second), Types: []store.ValueType{{Name: "inuse_space", Unit: "kilobytes", Mode: store.Snapshot}},
				Samples: []store.Sample{{Stack: stackOf("main"), Values: []int64{level}}},
			})
			check(t, err)
		}
		check(t, s.Close())
	}
	record()
	h.ship(to)
	record() // with the numbers 5 to 8
	storetest.Flood(t, h.Store, "api")
	shipped := h.ship(to).Rows.Summaries
	equal(t, "files from one more run", h.ship(to).Files, 0)

	var got []string
	for _, r := range rowsOf[summaryRow](t, to, "summaries") {
		text := fmt.Sprint(r.Session, " ", r.Subject, " ", r.Count, ": ")
		switch r.Subject {
		case Samples:
			text += fmt.Sprint(r.Type, "/", r.Unit, " ", *cmp.Or(r.Function, new("all")), " ", *r.Self, *r.Total)
		case Markers:
			text += fmt.Sprint(r.Marker, " ", *r.Duration, *r.Errors, r.Histogram)
		default:
			text += fmt.Sprint(r.Counter, " ", *r.Min, *r.Last)
		}
		got = append(got, text)
	}
	slices.Sort(got)
	equal(t, "rows", strings.Join(got, "\n"), `2 counters 1: rss 8 8
2 markers 1: select 7 0 map[7:1]
2 samples 1: samples/count all 5 5
2 samples 1: samples/count all 6 6
2 samples 1: samples/count f 5 5
2 samples 1: samples/count g 6 6
2 samples 1: samples/count main 0 5
2 samples 1: samples/count main 0 6
2 samples 3: inuse_space/bytes all 204800 204800
2 samples 3: inuse_space/bytes main 204800 204800`)
	equal(t, "rows that were counted", shipped, int64(len(got)))
	equal(t, "sessions", statuses(t, to), "1.1=closed 2.1=closed 3.1=closed")
}

func TestSummariesAreShippedOnceWhereverARunIsKilled(t *testing.T) {
	t.Parallel()
	h, before := newHost(t, &store.Options{MaxBytes: 1 << 20}), newMemory()
	s, err := h.StartSession(store.SessionOptions{Name: "api", Imported: true, Endless: true})
	check(t, err)
	h.write(s)
	h.ship(before)
	h.write(s)
	storetest.Flood(t, h.Store, "api")
	h.write(s)
	check(t, s.Close())
	storetest.Flood(t, h.Store, "api")
	want := -1
	for n := 0; ; n++ { // the first run is whole
		to := &memory{files: maps.Clone(before.files)}
		a := h.archiver(strike(to, n, func(write func() error) error { return errors.Join(write(), errKilled) }))
		a.batchBytes = 1
		_, err := a.Ship(t.Context())
		h.ship(to)
		got := len(rowsOf[summaryRow](t, to, "summaries"))
		if n == 0 {
			want = got
		}
		if equal(t, fmt.Sprint("rows after a kill at write ", n), got, want); n > 0 && err == nil {
			equal(t, "there were rows", want > 0, true)
			return
		}
	}
}

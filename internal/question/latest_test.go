package question

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func randomMarkers(r *rand.Rand) *store.Timeline {
	var t store.Timeline
	for range 300 {
		at := epoch.Add(time.Duration(math.Exp(30 * r.Float64())))
		m := store.Marker{Type: markers.Text, Name: strconv.Itoa(r.IntN(2)), Phase: markers.Phase(r.IntN(4)), Start: at}
		switch m.Attrs = []markers.Attr{markers.String("name", "text"+strconv.Itoa(r.IntN(5)))}; m.Phase {
		case markers.Interval:
			m.End = at.Add(time.Duration(r.Int64N(int64(time.Hour))))
		case markers.End:
			m.Start, m.End = time.Time{}, at
		}
		t.Markers = append(t.Markers, m)
	}
	return &t
}

func TestLatestMarkersAreTheEndOfTheWholeList(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 1))
		src := sourceOf(t, randomMarkers(r), randomMarkers(r))
		for _, filter := range []events.MarkerFilter{{}, {Text: "text3"}, {MinDuration: time.Second}, {Name: "absent"}} {
			list := func(limit int) (rows []string) {
				q := Markers{Listing: Listing{Limit: limit}, Filter: filter}
				check(t, q.List(t.Context(), src, func(batch []store.Marker) error {
					for _, m := range batch {
						rows = append(rows, fmt.Sprint(m.Session, m.Name, m.Start, m.End, m.Attrs))
					}
					return nil
				}))
				return rows
			}
			if src.Query.Sessions = nil; r.IntN(2) == 0 {
				src.Query.Sessions = []store.SessionID{store.LastSession}
			}
			all, limit := list(0), 1+r.IntN(30)
			if got, want := list(limit), all[max(len(all)-limit, 0):]; !slices.Equal(got, want) {
				t.Fatalf("seed %d, %+v:\n got %q\nwant %q", seed, filter, got, want)
			}
		}
	}
}

func TestLatestMarkersTakeFewReadsThoughTheSessionWentOnWithoutAny(t *testing.T) {
	const count = 400_000
	timeline := &store.Timeline{Counters: []store.CounterValue{{Counter: &store.Counter{Name: "late"}, Time: epoch.Add(20 * time.Minute)}}}
	for i := range count {
		timeline.Markers = append(timeline.Markers, store.Marker{Name: "m", Start: epoch.Add(time.Duration(i) * time.Millisecond)})
	}
	var read int
	var got []time.Time
	empty := byTime[time.Time]{Listing: Listing{Limit: 2}, timeOf: func(t *time.Time) time.Time { return *t }, emit: func(rows []time.Time) error { got = rows; return nil }}
	check(t, listLatest(t.Context(), sourceOf(t, timeline), store.OfMarkers, empty, func(src Source, list *byTime[time.Time], count func() error) time.Time {
		analysis.Each(&list.read, src.View.Markers(t.Context(), src.Query), func(m store.Marker) error {
			read++
			return cmp.Or(count(), list.add(m.Start))
		})
		return time.Time{}
	}))
	if len(got) != 2 || !got[1].Equal(timeline.Markers[count-1].Start) || read > count/3 {
		t.Errorf("got %v after reading %d markers", got, read)
	}
}

package events

import (
	"testing"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestHalvesOnAThreadPairWhenAFollowerReadsThemApart(t *testing.T) {
	var p Pairing
	began := time.Unix(100, 0)
	p.Add(&store.Marker{Name: "job", Phase: markers.Start, Start: began, Thread: &store.Thread{ID: 1}})
	p.Add(&store.Marker{Name: "job", Phase: markers.Start, Start: began.Add(1), Thread: &store.Thread{ID: 2}})
	end := store.Marker{Name: "job", Phase: markers.End, End: began.Add(time.Second), Thread: &store.Thread{ID: 1}}
	if _, paired := p.Add(&end); !paired || !end.Start.Equal(began) || len(p.Unfinished()) != 1 {
		t.Errorf("the end starts at %v, and %d are unfinished", end.Start, len(p.Unfinished()))
	}
}

func TestOverlappingIntervalsPairByTheirStart(t *testing.T) {
	var p Pairing
	for _, second := range []int64{1, 2, 3} {
		p.Add(&store.Marker{Name: "request", Phase: markers.Start, Start: time.Unix(second, 0)})
	}
	p.Add(&store.Marker{Name: "request", Phase: markers.End, Start: time.Unix(1, 0), End: time.Unix(4, 0)})
	nested := store.Marker{Name: "request", Phase: markers.End, End: time.Unix(5, 0)}
	p.Add(&nested)
	if open := p.Unfinished(); nested.Start.Unix() != 3 || len(open) != 1 || open[0].Start.Unix() != 2 {
		t.Errorf("the end paired with %v, and left %v", nested.Start, open)
	}
}

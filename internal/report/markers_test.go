package report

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

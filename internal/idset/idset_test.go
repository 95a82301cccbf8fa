package idset

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/wire"
)

func TestSetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// IDs crowd both ends of the range, where neighbours wrap around.
	pick := func() uint64 { return random.Uint64N(24) - 12 }
	var s Set
	model := map[uint64]bool{}
	for range 5000 {
		if id, last := pick(), pick(); random.IntN(8) == 0 && (last < id || last-id < 12) {
			s.AddRange(id, last)
			for n := uint64(0); id <= last && n <= last-id; n++ {
				model[id+n] = true
			}
		} else if random.IntN(3) == 0 {
			s.Add(id)
			model[id] = true
		} else {
			s.Remove(id)
			delete(model, id)
		}
		want := slices.Sorted(maps.Keys(model))
		var e wire.Encoder
		s.Encode(&e)
		d := wire.NewDecoder(e)
		decoded := Decode(&d)
		if d.Err() != nil || d.Len() > 0 || !slices.Equal(decoded.runs, s.runs) {
			t.Fatalf("%v came back as %v, %v", s, decoded, d.Err())
		}
		id := pick()
		if !slices.Equal(slices.Collect(s.All()), want) || s.Has(id) != model[id] ||
			s.Empty() != (len(want) == 0) || s.Max() != slices.Max(append(want, 0)) {
			t.Fatalf("%v does not hold just %v", s, want)
		}
	}
}

func TestNeighboursJoinInAnyOrder(t *testing.T) {
	var s Set
	for _, id := range rand.New(rand.NewPCG(1, 2)).Perm(1000) {
		s.Add(uint64(id))
	}
	if !slices.Equal(s.runs, []run{{0, 999}}) {
		t.Errorf("got %v", s.runs)
	}
}

func TestDecodeRefusesRunsThatWrapAround(t *testing.T) {
	for _, fields := range [][]uint64{{1, 5, math.MaxUint64}, {2, 5, 0, math.MaxUint64, 0}} {
		var e wire.Encoder
		for _, v := range fields {
			e.Uvarint(v)
		}
		d := wire.NewDecoder(e)
		if s := Decode(&d); d.Err() == nil {
			t.Errorf("%v gave %v", fields, s)
		}
	}
}

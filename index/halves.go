package index

import (
	"slices"

	"github.com/profstore/profstore/internal/wire"
)

// Halves lists the halves of intervals whose other half is not in the same chunk, each by the time
// of its interval's start. So those that never ended can be found without reading the rest.
type Halves struct {
	Starts, Ends []int64 // ascending
	Unknown      bool    // there are too many, or an end does not say when its interval started
}

const maxHalves = 1 << 14

// AddStart notes the start of an interval.
func (h *Halves) AddStart(start int64) { h.add(&h.Starts, start) }

// AddEnd notes the end of the interval that started at a time.
func (h *Halves) AddEnd(start int64) {
	if i, found := slices.BinarySearch(h.Starts, start); found {
		h.Starts = slices.Delete(h.Starts, i, i+1)
	} else {
		h.add(&h.Ends, start)
	}
}

func (h *Halves) add(list *[]int64, start int64) {
	if h.Unknown || len(*list) == maxHalves {
		*h = Halves{Unknown: true}
		return
	}
	i, _ := slices.BinarySearch(*list, start)
	*list = slices.Insert(*list, i, start)
}

func (h *Halves) encode(e *wire.Encoder, origin int64) {
	e.Bool(h.Unknown)
	for _, list := range [][]int64{h.Starts, h.Ends} {
		e.Count(len(list))
		before := origin
		for _, t := range list {
			e.Varint(t - before)
			before = t
		}
	}
}

func decodeHalves(d *wire.Decoder, origin int64) Halves {
	list := func() []int64 {
		t := origin
		return wire.List(d, func() int64 {
			t += d.Varint()
			return t
		})
	}
	return Halves{Unknown: d.Bool(), Starts: list(), Ends: list()}
}

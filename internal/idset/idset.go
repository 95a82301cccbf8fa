// Package idset keeps sets of IDs as sorted runs, which stay small when IDs are
// handed out in order and leave in about the same order.
package idset

import (
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/wire"
)

// A Set holds IDs. The zero Set is empty.
type Set struct {
	runs []run // ascending, with a gap between neighbours
}

type run struct{ first, last uint64 }

// find returns the position of the first run that ends at or after id.
func (s Set) find(id uint64) int {
	return sort.Search(len(s.runs), func(i int) bool { return s.runs[i].last >= id })
}

// Has reports whether id is in the set.
func (s Set) Has(id uint64) bool {
	i := s.find(id)
	return i < len(s.runs) && s.runs[i].first <= id
}

// Empty reports whether the set holds nothing.
func (s Set) Empty() bool { return len(s.runs) == 0 }

// Max returns the highest ID, or 0 for an empty set.
func (s Set) Max() uint64 {
	if s.Empty() {
		return 0
	}
	return s.runs[len(s.runs)-1].last
}

// All yields the IDs in ascending order.
func (s Set) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, r := range s.runs {
			for n := uint64(0); n <= r.last-r.first; n++ {
				if !yield(r.first + n) {
					return
				}
			}
		}
	}
}

// Add puts id in the set.
func (s *Set) Add(id uint64) { s.AddRange(id, id) }

// AddRange puts the IDs from first through last in the set, which are none if last is lower.
func (s *Set) AddRange(first, last uint64) {
	if last < first {
		return
	}
	from, joined := s.find(max(first, 1)-1), run{first, last}
	to := from
	for ; to < len(s.runs) && max(s.runs[to].first, 1)-1 <= last; to++ {
		joined = run{min(joined.first, s.runs[to].first), max(joined.last, s.runs[to].last)}
	}
	s.runs = slices.Replace(s.runs, from, to, joined)
}

// Union puts all of other in the set.
func (s *Set) Union(other Set) {
	for _, r := range other.runs {
		s.AddRange(r.first, r.last)
	}
}

// Meets reports whether some ID is in both sets.
func (s Set) Meets(other Set) bool {
	return slices.ContainsFunc(s.runs, func(r run) bool {
		i := other.find(r.first)
		return i < len(other.runs) && other.runs[i].first <= r.last
	})
}

// Missing returns the IDs from 1 to last that s lacks.
func (s Set) Missing(last uint64) (missing Set) {
	next := uint64(1)
	for _, r := range s.runs {
		if next < r.first && next <= last {
			missing.AddRange(next, min(r.first-1, last))
		}
		if r.last >= last {
			return missing
		}
		next = r.last + 1
	}
	if next <= last {
		missing.AddRange(next, last)
	}
	return missing
}

// String lists the IDs, as in "1-4, 7".
func (s Set) String() string {
	texts := make([]string, len(s.runs))
	for i, r := range s.runs {
		if texts[i] = strconv.FormatUint(r.first, 10); r.last > r.first {
			texts[i] += "-" + strconv.FormatUint(r.last, 10)
		}
	}
	return strings.Join(texts, ", ")
}

// Len returns the number of IDs.
func (s Set) Len() (n uint64) {
	for _, r := range s.runs {
		n += r.last - r.first + 1
	}
	return n
}

// Remove takes id out of the set.
func (s *Set) Remove(id uint64) {
	if !s.Has(id) {
		return
	}
	i := s.find(id)
	var rest []run
	if r := s.runs[i]; r.first < id {
		rest = append(rest, run{r.first, id - 1})
	}
	if r := s.runs[i]; id < r.last {
		rest = append(rest, run{id + 1, r.last})
	}
	s.runs = slices.Replace(s.runs, i, i+1, rest...)
}

// Encode appends the set: for each run, its distance from the last and its length less one.
func (s Set) Encode(e *wire.Encoder) {
	e.Count(len(s.runs))
	var last uint64
	for _, r := range s.runs {
		e.Uvarint(r.first - last)
		e.Uvarint(r.last - r.first)
		last = r.last
	}
}

// Decode reads what Encode wrote.
func Decode(d *wire.Decoder) Set {
	var last uint64
	return Set{wire.List(d, func() run {
		first := last + d.Uvarint()
		r := run{first, first + d.Uvarint()}
		if r.first < last || r.last < r.first {
			d.Fail("a set of IDs is out of order")
		}
		last = r.last
		return r
	})}
}

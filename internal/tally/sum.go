package tally

import (
	"math"
	"math/bits"
)

// A Wide is a signed 128-bit sum. It holds bytes times nanoseconds exactly, so that
// an average does not depend on the order of its terms.
type Wide struct{ high, low uint64 }

// AddProduct adds value times weight.
func (w *Wide) AddProduct(value int64, weight uint64) {
	high, low := bits.Mul64(uint64(value), weight)
	if value < 0 {
		high -= weight
	}
	w.add(Wide{high, low})
}

func (w *Wide) add(other Wide) {
	var carry uint64
	w.low, carry = bits.Add64(w.low, other.low, 0)
	w.high += other.high + carry
}

// Over returns the sum divided by divisor, rounded half away from zero.
func (w Wide) Over(divisor uint64) (int64, error) {
	negative := int64(w.high) < 0
	if negative {
		w = Wide{^w.high, ^w.low}
		w.add(Wide{low: 1})
	}
	w.add(Wide{low: divisor / 2})
	if w.high >= divisor {
		return 0, ErrOverflow
	}
	quotient, _ := bits.Div64(w.high, w.low, divisor)
	switch {
	case negative && quotient <= math.MaxInt64+1:
		return -int64(quotient), nil
	case quotient <= math.MaxInt64:
		return int64(quotient), nil
	}
	return 0, ErrOverflow
}

// Sums holds a row of running sums for each key, in the order of first use.
type Sums struct {
	Keys  []Key
	width int
	rows  map[Key]int
	sums  []Wide
}

// NewSums returns Sums with the given number of columns.
func NewSums(width int) *Sums { return &Sums{width: width, rows: map[Key]int{}} }

// Row returns the sums of the i'th key.
func (s *Sums) Row(i int) []Wide { return s.sums[i*s.width : (i+1)*s.width] }

// For returns the sums of a key, which start at zero. They are valid until the next call.
func (s *Sums) For(key Key) []Wide {
	i, ok := s.rows[key]
	if !ok {
		i = len(s.Keys)
		s.rows[key] = i
		s.Keys, s.sums = append(s.Keys, key), append(s.sums, make([]Wide, s.width)...)
	}
	return s.Row(i)
}

// Absorb adds other, whose keys rekey turns into those of s.
func (s *Sums) Absorb(other *Sums, rekey func(Key) Key) {
	for i, key := range other.Keys {
		row := s.For(rekey(key))
		for column, v := range other.Row(i) {
			row[column].add(v)
		}
	}
}

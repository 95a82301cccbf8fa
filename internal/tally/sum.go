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
	w.Add(Wide{high, low})
}

// Add adds another sum.
func (w *Wide) Add(other Wide) {
	var carry uint64
	w.low, carry = bits.Add64(w.low, other.low, 0)
	w.high += other.high + carry
}

// Minus returns w less other.
func (w Wide) Minus(other Wide) Wide {
	low, borrow := bits.Sub64(w.low, other.low, 0)
	return Wide{w.high - other.high - borrow, low}
}

// Magnitude returns about how far w is from zero.
func (w Wide) Magnitude() float64 {
	if int64(w.high) < 0 {
		w = Wide{}.Minus(w)
	}
	return float64(w.high)*(1<<64) + float64(w.low)
}

// Over returns the sum divided by divisor, rounded half away from zero.
func (w Wide) Over(divisor uint64) (int64, error) {
	if divisor == 1 && int64(w.high) == int64(w.low)>>63 {
		return int64(w.low), nil
	}
	negative := int64(w.high) < 0
	if negative {
		w = Wide{}.Minus(w)
	}
	w.Add(Wide{low: divisor / 2})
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
	sums  []Wide

	// Positions count from 1. Most stacks have one set of labels, and so need no hashing.
	firstOfStack []int32
	others       map[Key]int32
}

// NewSums returns Sums with the given number of columns.
func NewSums(width int) *Sums { return &Sums{width: width, others: map[Key]int32{}} }

// Row returns the sums of the i'th key.
func (s *Sums) Row(i int) []Wide { return s.sums[i*s.width : (i+1)*s.width] }

// For returns the sums of a key, which start at zero. They are valid until the next call.
func (s *Sums) For(key Key) []Wide {
	s.firstOfStack = extend(s.firstOfStack, int(key.Stack)+1)
	first := &s.firstOfStack[key.Stack]
	position := *first
	if position != 0 && s.Keys[position-1] != key {
		position = s.others[key]
	}
	if position == 0 {
		position = int32(len(s.Keys) + 1)
		s.Keys, s.sums = extend(s.Keys, int(position)), extend(s.sums, int(position)*s.width)
		if s.Keys[position-1] = key; *first == 0 {
			*first = position
		} else {
			s.others[key] = position
		}
	}
	return s.Row(int(position - 1))
}

// extend returns items with at least n elements. It grows in long strides, since spare
// capacity costs nothing until it is touched, and each copy does.
func extend[T any](items []T, n int) []T {
	if n <= len(items) {
		return items
	}
	if n > cap(items) {
		items = append(make([]T, 0, 4*n), items...)
	}
	clear(items[len(items):n]) // a fresh page that is read before it is written faults twice
	return items[:n]
}

// Absorb adds other, whose keys rekey turns into those of s.
func (s *Sums) Absorb(other *Sums, rekey func(Key) Key) {
	for i, key := range other.Keys {
		row := s.For(rekey(key))
		for column, v := range other.Row(i) {
			row[column].Add(v)
		}
	}
}

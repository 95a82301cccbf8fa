// Package tally does the arithmetic on a profile's values: rows keyed by stack and
// labels, their differences, and exact weighted sums.
package tally

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/wire"
)

// ErrOverflow means that a sum does not fit 64 bits.
var ErrOverflow = errors.New("a sum of values exceeds 64 bits")

// A Key identifies a row within one symbol table.
type Key struct {
	Stack  symbols.StackID
	Labels symbols.LabelsID
}

func (k Key) packed() uint64 { return uint64(k.Stack)<<32 | uint64(k.Labels) }

func (k Key) compare(other Key) int { return cmp.Compare(k.packed(), other.packed()) }

// Translate returns the key in another table.
func (k Key) Translate(t *symbols.Translator) Key { return Key{t.Stack(k.Stack), t.Labels(k.Labels)} }

// Rows holds Width values for each of its keys, which are distinct and ascending.
type Rows struct {
	Width  int
	Keys   []Key
	values []int64
}

// Row returns the values of the i'th key.
func (r Rows) Row(i int) []int64 { return r.values[i*r.Width : (i+1)*r.Width] }

func (r *Rows) append(key Key, values []int64) {
	r.Keys, r.values = append(r.Keys, key), append(r.values, values...)
}

// Collect makes Rows from keys in any order, and adds up those that repeat.
func Collect(width int, keys []Key, values func(i int) []int64) (Rows, error) {
	order := make([]int32, len(keys))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return keys[a].compare(keys[b]) })
	r := Rows{Width: width, Keys: make([]Key, 0, len(keys)), values: make([]int64, 0, width*len(keys))}
	for _, i := range order {
		last := len(r.Keys) - 1
		if last < 0 || r.Keys[last] != keys[i] {
			r.append(keys[i], values(int(i)))
			continue
		}
		for column, v := range values(int(i)) {
			if err := Add(&r.Row(last)[column], v); err != nil {
				return Rows{}, err
			}
		}
	}
	return r, nil
}

// Add adds v to *sum, unless that would overflow.
func Add(sum *int64, v int64) error {
	next := *sum + v
	if (next < *sum) != (v < 0) {
		return ErrOverflow
	}
	*sum = next
	return nil
}

// Translate returns the rows with their keys in another table.
func (r Rows) Translate(t *symbols.Translator) (Rows, error) {
	keys := make([]Key, len(r.Keys))
	for i, key := range r.Keys {
		keys[i] = key.Translate(t)
	}
	return Collect(r.Width, keys, r.Row)
}

// Minus returns what changed since before: the rows that differ, and the new ones.
func (r Rows) Minus(before Rows) Rows { return combine(r, before, -1) }

// Plus undoes Minus, but may leave out rows of zeros.
func (r Rows) Plus(change Rows) Rows { return combine(r, change, 1) }

// combine returns a + sign*b. Values wrap, so that Plus undoes Minus for any.
func combine(a, b Rows, sign int64) Rows {
	out, row := Rows{Width: a.Width}, make([]int64, a.Width)
	for i, j := 0, 0; i < len(a.Keys) || j < len(b.Keys); {
		order := -1
		if i == len(a.Keys) {
			order = 1
		} else if j < len(b.Keys) {
			order = a.Keys[i].compare(b.Keys[j])
		}
		var key Key
		clear(row)
		if order <= 0 {
			key = a.Keys[i]
			copy(row, a.Row(i))
			i++
		}
		if order >= 0 {
			key = b.Keys[j]
			for column, v := range b.Row(j) {
				row[column] += sign * v
			}
			j++
		}
		if isNew := order < 0 && sign < 0; isNew || !allZero(row) {
			out.append(key, row)
		}
	}
	return out
}

func allZero(values []int64) bool {
	return !slices.ContainsFunc(values, func(v int64) bool { return v != 0 })
}

// Only returns the rows that have a value in the marked columns, with zeros elsewhere.
func (r Rows) Only(columns []bool) Rows {
	out, row := Rows{Width: r.Width}, make([]int64, r.Width)
	for i, key := range r.Keys {
		for column, v := range r.Row(i) {
			if columns[column] {
				row[column] = v
			}
		}
		if !allZero(row) {
			out.append(key, row)
		}
	}
	return out
}

// HasNegative reports whether any value is below zero.
func (r Rows) HasNegative() bool {
	return slices.ContainsFunc(r.values, func(v int64) bool { return v < 0 })
}

// Encode appends the rows a column at a time. Each column is divided by its greatest
// common divisor, which turns CPU time back into small counts.
func (r Rows) Encode(e *wire.Encoder) {
	e.Count(len(r.Keys))
	var before symbols.StackID
	for _, key := range r.Keys {
		e.Uvarint(uint64(key.Stack - before))
		before = key.Stack
	}
	for _, key := range r.Keys {
		e.Uvarint(uint64(key.Labels))
	}
	for column := range r.Width {
		var divisor int64
		for i := column; i < len(r.values) && divisor != 1; i += r.Width {
			divisor = GCD(divisor, r.values[i])
		}
		e.Varint(divisor)
		for i := column; i < len(r.values) && divisor != 0; i += r.Width {
			e.Varint(r.values[i] / divisor)
		}
	}
}

// GCD returns the greatest common divisor.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// Decode reads what Encode wrote, and checks its keys against the table.
func Decode(d *wire.Decoder, width int, table *symbols.Table) Rows {
	r := Rows{Width: width, Keys: make([]Key, d.Count())}
	r.values = make([]int64, width*len(r.Keys))
	numbers := make([]uint64, len(r.Keys))
	d.Uvarints(numbers)
	var stack uint64
	for i, step := range numbers {
		stack += min(step, math.MaxUint32)
		r.Keys[i].Stack = symbols.StackID(stack)
	}
	d.Uvarints(numbers)
	for i, labels := range numbers {
		r.Keys[i].Labels = symbols.LabelsID(labels)
		if stack > uint64(table.Stacks.Len()) || labels > uint64(table.Labels.Len()) {
			d.Fail("a row refers to symbols that are not defined")
		}
		if i > 0 && r.Keys[i-1].packed() >= r.Keys[i].packed() {
			d.Fail("its rows are out of order")
		}
	}
	for column := range width {
		if divisor := d.Varint(); divisor != 0 {
			d.Uvarints(numbers)
			for i, v := range numbers {
				r.values[i*width+column] = divisor * wire.Unzigzag(v)
			}
		}
	}
	return r
}

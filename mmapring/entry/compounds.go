package entry

import (
	"slices"

	"github.com/profstore/profstore/internal/wire"
)

// Optional returns the Codec of a value that may be absent: a Bool, and then the value.
func Optional[T any](c Codec[T]) Codec[*T] {
	return Codec[*T]{
		size: func(v *T) int {
			if v == nil {
				return 1
			}
			return plus(1, c.size(*v))
		},
		write: func(e wire.Encoder, v *T) wire.Encoder {
			if e.Bool(v != nil); v == nil {
				return e
			}
			return c.write(e, *v)
		},
		read: func(d *wire.Decoder) *T {
			if !d.Bool() {
				return nil
			}
			return new(c.read(d))
		},
	}
}

// List returns the Codec of a slice: its length, and then its items. An empty one reads as nil.
func List[T any](c Codec[T]) Codec[[]T] {
	return Codec[[]T]{
		size: func(items []T) int {
			n := wire.UvarintLen(uint64(len(items)))
			for _, item := range items {
				n = plus(n, c.size(item))
			}
			return n
		},
		write: func(e wire.Encoder, items []T) wire.Encoder {
			e.Count(len(items))
			for _, item := range items {
				e = c.write(e, item)
			}
			return e
		},
		read: func(d *wire.Decoder) (items []T) {
			for n := d.Count(); n > 0 && d.Err() == nil; n-- {
				items = append(items, c.read(d))
			}
			return items
		},
	}
}

// A Field is one member of a Tuple.
type Field[T any] struct {
	size  func(T) int
	write func(wire.Encoder, T) wire.Encoder
	read  func(*wire.Decoder, *T)
}

// FieldOf returns the Field that get reads and set writes.
func FieldOf[T, F any](c Codec[F], get func(T) F, set func(*T, F)) Field[T] {
	return Field[T]{
		size:  func(v T) int { return c.size(get(v)) },
		write: func(e wire.Encoder, v T) wire.Encoder { return c.write(e, get(v)) },
		read:  func(d *wire.Decoder, v *T) { set(v, c.read(d)) },
	}
}

// Tuple returns the Codec of a struct: its fields in order, with nothing between them.
func Tuple[T any](first Field[T], rest ...Field[T]) Codec[T] {
	fields := append([]Field[T]{first}, rest...)
	return Codec[T]{
		size: func(v T) (n int) {
			for _, f := range fields {
				n = plus(n, f.size(v))
			}
			return n
		},
		write: func(e wire.Encoder, v T) wire.Encoder {
			for _, f := range fields {
				e = f.write(e, v)
			}
			return e
		},
		read: func(d *wire.Decoder) (v T) {
			for _, f := range fields {
				f.read(d, &v)
			}
			return v
		},
	}
}

// A Case is one of the types that a Variant may hold.
type Case[I any] struct {
	matches func(I) bool
	codec   Codec[I]
}

// CaseOf returns the Case of the type T in the interface I. It panics if T does not implement I.
func CaseOf[I, T any](c Codec[T]) Case[I] {
	widen := func(v T) I { return any(v).(I) }
	widen(*new(T))
	return Case[I]{
		matches: func(v I) bool {
			_, ok := any(v).(T)
			return ok
		},
		codec: Convert(c, func(v I) T { return any(v).(T) }, widen),
	}
}

// Variant returns the Codec of an interface: the position of its value's case, as ULEB128, and
// then the value. So new cases go at the end.
func Variant[I any](cases ...Case[I]) Codec[I] {
	cases = slices.Clone(cases)
	position := func(v I) int {
		for i := range cases {
			if cases[i].matches(v) {
				return i
			}
		}
		return -1
	}
	return Codec[I]{
		size: func(v I) int {
			if i := position(v); i >= 0 {
				return plus(wire.UvarintLen(uint64(i)), cases[i].codec.size(v))
			}
			return unfit
		},
		write: func(e wire.Encoder, v I) wire.Encoder {
			i := position(v)
			e.Count(i)
			return cases[i].codec.write(e, v)
		},
		read: func(d *wire.Decoder) (v I) {
			if i := d.Uvarint(); i < uint64(len(cases)) {
				return cases[i].codec.read(d)
			}
			d.Fail("a variant is of an unknown case")
			return v
		},
	}
}

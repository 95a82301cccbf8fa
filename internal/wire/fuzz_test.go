package wire

import (
	"bytes"
	"testing"
)

func FuzzDecoder(f *testing.F) {
	var e Encoder
	e.Uvarint(300)
	e.Text("text")
	e.Pack(bytes.Repeat([]byte("packed"), 40))
	f.Add([]byte{0, 1, 2, 3, 4, 5, 6, 7, 8}, []byte(e))
	f.Fuzz(func(t *testing.T, steps, input []byte) {
		d := NewDecoder(input)
		reads := []func(){
			func() { d.Uvarint() }, func() { d.Text() }, d.Unpack, func() { d.Uvarints(make([]uint64, 3)) }, func() { d.Bool() },
			func() { d.Uvarint32() }, func() { d.Fixed32() }, func() { d.Float64() }, func() { List(&d, d.Byte) },
		}
		for _, step := range steps {
			failed := d.Err()
			reads[int(step)%len(reads)]()
			if failed != nil && d.Err() == nil || d.Err() != nil && d.Len() > 0 {
				t.Fatalf("after %v, %d bytes are left to read", d.Err(), d.Len())
			}
		}

		var e Encoder
		e.Pack(input)
		d = NewDecoder(e)
		if d.Unpack(); !bytes.Equal(d.Rest(), input) || d.Err() != nil {
			t.Fatalf("it did not come back from packing: %v", d.Err())
		}
	})
}

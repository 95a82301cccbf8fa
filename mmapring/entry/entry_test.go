package entry_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"sync"
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/mmapring/entry"
)

type (
	shape  interface{ isShape() }
	circle float64
	label  string
	square int16
)

func (circle) isShape() {}
func (label) isShape()  {}
func (square) isShape() {}

type drawing struct {
	small  int8
	wide   uint64
	count  uint32
	offset int
	ratio  float32
	done   bool
	data   []byte
	parent *mmapring.BlockIndex
	shapes []shape
}

var shapes = entry.Variant(
	entry.CaseOf[shape](entry.Convert(entry.Float64, func(c circle) float64 { return float64(c) }, func(f float64) circle { return circle(f) })),
	entry.CaseOf[shape](entry.Convert(entry.String, func(l label) string { return string(l) }, func(s string) label { return label(s) })),
)

var drawings = entry.Tuple(
	entry.FieldOf(entry.Fixed[int8](), func(d drawing) int8 { return d.small }, func(d *drawing, v int8) { d.small = v }),
	entry.FieldOf(entry.Fixed[uint64](), func(d drawing) uint64 { return d.wide }, func(d *drawing, v uint64) { d.wide = v }),
	entry.FieldOf(entry.ULEB128[uint32](), func(d drawing) uint32 { return d.count }, func(d *drawing, v uint32) { d.count = v }),
	entry.FieldOf(entry.Zigzag[int](), func(d drawing) int { return d.offset }, func(d *drawing, v int) { d.offset = v }),
	entry.FieldOf(entry.Float32, func(d drawing) float32 { return d.ratio }, func(d *drawing, v float32) { d.ratio = v }),
	entry.FieldOf(entry.Bool, func(d drawing) bool { return d.done }, func(d *drawing, v bool) { d.done = v }),
	entry.FieldOf(entry.Bytes, func(d drawing) []byte { return d.data }, func(d *drawing, v []byte) { d.data = v }),
	entry.FieldOf(entry.Optional(entry.BlockIndex), func(d drawing) *mmapring.BlockIndex { return d.parent },
		func(d *drawing, v *mmapring.BlockIndex) { d.parent = v }),
	entry.FieldOf(entry.List(shapes), func(d drawing) []shape { return d.shapes }, func(d *drawing, v []shape) { d.shapes = v }),
)

func randomDrawing(r *rand.Rand) drawing {
	d := drawing{
		small: int8(r.Uint32()), wide: r.Uint64(), count: r.Uint32() >> r.IntN(32), offset: int(r.Uint64()) >> r.IntN(64),
		ratio: r.Float32(), done: r.IntN(2) == 0, data: make([]byte, r.IntN(300)),
	}
	if d.done {
		d.parent = new(mmapring.BlockIndex(r.Uint64()))
	}
	for range r.IntN(5) {
		d.shapes = append(d.shapes, []shape{circle(r.NormFloat64()), circle(math.Inf(-1)), label("größe 日本"), label("\xff")}[r.IntN(4)])
	}
	return d
}

func newRing(t *testing.T) *mmapring.Ring {
	t.Helper()
	m, err := chunkmgr.Open(t.TempDir(), nil)
	check(t, err)
	r := mmapring.New(m)
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSizeWriteAndReadAgree(t *testing.T) {
	r, ring := rand.New(rand.NewPCG(1, 2)), newRing(t)
	for range 300 {
		want := randomDrawing(r)
		size, err := drawings.Size(want)
		check(t, err)
		index, err := drawings.Put(ring, want)
		check(t, err)
		stored, err := ring.ReadAt(index)
		check(t, err)
		appended, err := drawings.Append(nil, want)
		check(t, err)
		got, err := drawings.Decode(stored)
		if check(t, err); len(stored) != size || string(appended) != string(stored) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v of size %d came back as %+v from %d bytes", want, size, got, len(stored))
		}
		for n := range stored {
			if _, err := drawings.Decode(stored[:n]); !errors.Is(err, entry.ErrMalformed) {
				t.Fatalf("%d of %d bytes gave %v", n, len(stored), err)
			}
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestMalformedEntriesAreRefused(t *testing.T) {
	for name, err := range map[string]error{
		"unknown case":         errorOf(shapes.Decode([]byte{2, 0})),
		"bad optional flag":    errorOf(entry.Optional(entry.Bool).Decode([]byte{2, 1})),
		"length past the end":  errorOf(entry.Bytes.Decode([]byte{0xff, 0xff, 0xff, 0xff, 0x7f})),
		"count past the end":   errorOf(entry.List(entry.Bool).Decode([]byte{0xff, 0xff, 0xff, 0x7f, 1})),
		"too wide for a uint8": errorOf(entry.ULEB128[uint8]().Decode([]byte{0x80, 0x02})),
		"too wide for an int8": errorOf(entry.Zigzag[int8]().Decode([]byte{0x80, 0x02})),
		"over 64 bits":         errorOf(entry.ULEB128[uint64]().Decode([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"))),
		"bytes left over":      errorOf(entry.Bool.Decode([]byte{1, 1})),
	} {
		if !errors.Is(err, entry.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPaddedULEB128IsReadByItsOwnLength(t *testing.T) {
	v, rest, err := entry.ULEB128[uint16]().Cut([]byte{0x85, 0x80, 0x00, 9})
	if check(t, err); v != 5 || string(rest) != "\x09" {
		t.Errorf("got %d and %q", v, rest)
	}
}

func TestUnwritableValuesPublishNothing(t *testing.T) {
	ring := newRing(t)
	if _, err := entry.List(shapes).Put(ring, []shape{label("a"), square(1)}); !errors.Is(err, entry.ErrNoCase) {
		t.Errorf("a value of no case gave %v", err)
	}
	// The sizes add up to more than 32 bits.
	huge := make([][]byte, 5000)
	for i, megabyte := 0, make([]byte, 1<<20); i < len(huge); i++ {
		huge[i] = megabyte
	}
	if _, err := entry.List(entry.Bytes).Put(ring, huge); err == nil {
		t.Error("5 GiB were taken")
	}
	if state, err := ring.State(); err != nil || state.Pushed != 0 {
		t.Errorf("the ring has %+v, %v", state, err)
	}
}

func TestPutAllocatesNothing(t *testing.T) {
	ring, d := newRing(t), randomDrawing(rand.New(rand.NewPCG(3, 4)))
	if n := testing.AllocsPerRun(100, func() { check(t, errorOf(drawings.Put(ring, d))) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestRingsAppendToEachOtherAndToThemselves(t *testing.T) {
	a, b := newRing(t), newRing(t)
	contents := func(r *mmapring.Ring) (all string) {
		for block, err := range r.Blocks(t.Context(), 0) {
			check(t, err)
			s, err := entry.String.Decode(block.Entry)
			check(t, err)
			all += s
		}
		return all
	}
	check(t, errors.Join(errorOf(entry.String.Put(a, "1")), errorOf(entry.String.Put(a, "2")), errorOf(entry.String.Put(b, "x"))))
	check(t, errors.Join(errorOf(b.AppendRing(t.Context(), a)), errorOf(a.AppendRing(t.Context(), a))))
	if contents(a) != "1212" || contents(b) != "x12" {
		t.Fatalf("got %q and %q", contents(a), contents(b))
	}
	var wg sync.WaitGroup
	for _, pair := range [][2]*mmapring.Ring{{a, b}, {b, a}} {
		wg.Go(func() {
			if n, err := pair[0].AppendRing(t.Context(), pair[1]); err != nil || n < 3 {
				t.Errorf("appended %d blocks: %v", n, err)
			}
		})
	}
	wg.Wait()
}

func Example() {
	type reading struct {
		sensor string
		values []float64
	}
	readings := entry.Tuple(
		entry.FieldOf(entry.String, func(r reading) string { return r.sensor }, func(r *reading, v string) { r.sensor = v }),
		entry.FieldOf(entry.List(entry.Float64), func(r reading) []float64 { return r.values }, func(r *reading, v []float64) { r.values = v }),
	)

	dir, _ := os.MkdirTemp("", "ring")
	defer os.RemoveAll(dir)
	chunks, err := chunkmgr.Open(dir, nil)
	if err != nil {
		log.Panic(err)
	}
	ring := mmapring.New(chunks)
	defer ring.Close()

	index, _ := readings.Put(ring, reading{"boiler", []float64{71.5, 72}})
	stored, _ := ring.ReadAt(index)
	fmt.Println(readings.Decode(stored))
	// Output: {boiler [71.5 72]} <nil>
}

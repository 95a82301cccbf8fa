package wire

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

type record struct {
	small    byte
	flag     bool
	unsigned uint64
	narrow   uint32
	signed   int64
	column   [4]uint64
	fixed32  uint32
	fixed64  uint64
	float    float64
	text     string
	list     []int64
}

func randomRecord(random *rand.Rand) record {
	word := func() uint64 { return random.Uint64() >> random.IntN(65) }
	signed := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	r := record{
		small: byte(word()), flag: word()%2 == 0, unsigned: word(), narrow: uint32(word()), signed: signed(),
		column: [4]uint64{word() % 300, word(), math.MaxUint64, word() % 20000}, fixed32: uint32(word()), fixed64: word(),
		float: random.NormFloat64(), text: "naïve \xff\x00"[:random.IntN(10)],
	}
	for range random.IntN(4) {
		r.list = append(r.list, signed())
	}
	return r
}

func (r record) encode() (e Encoder) {
	e.Byte(r.small)
	e.Bool(r.flag)
	e.Uvarint(r.unsigned)
	e.Uvarint(uint64(r.narrow))
	e.Varint(r.signed)
	for _, v := range r.column {
		e.Uvarint(v)
	}
	e.Fixed32(r.fixed32)
	e.Fixed64(r.fixed64)
	e.Float64(r.float)
	e.Text(r.text)
	e.Count(len(r.list))
	for _, v := range r.list {
		e.Varint(v)
	}
	return e
}

func decodeRecord(d *Decoder) record {
	r := record{small: d.Byte(), flag: d.Bool(), unsigned: d.Uvarint(), narrow: d.Uvarint32(), signed: d.Varint()}
	d.Uvarints(r.column[:])
	r.fixed32, r.fixed64, r.float, r.text, r.list = d.Fixed32(), d.Fixed64(), d.Float64(), d.Text(), List(d, d.Varint)
	return r
}

func TestFieldsComeBackAndEveryCutIsNoticed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		want := randomRecord(random)
		encoded := want.encode()
		d := NewDecoder(encoded)
		if got := decodeRecord(&d); !reflect.DeepEqual(got, want) || d.Err() != nil || d.Len() > 0 {
			t.Fatalf("%+v came back as %+v, %v", want, got, d.Err())
		}
		for n := range encoded {
			d := NewDecoder(encoded[:n])
			if decodeRecord(&d); !errors.Is(d.Err(), ErrMalformed) {
				t.Fatalf("%d of %d bytes gave %v", n, len(encoded), d.Err())
			}
		}
	}
}

func TestEncodingIsFrozen(t *testing.T) {
	var e Encoder
	e.Uvarint(300)
	e.Varint(-2)
	e.Fixed32(0x01020304)
	e.Bytes([]byte("é"))
	if want := "\xac\x02" + "\x03" + "\x04\x03\x02\x01" + "\x02\xc3\xa9"; string(e) != want {
		t.Errorf("got %x, want %x", e, want)
	}
	if got := Checksum(0, []byte("123456789")); got != 0xE3069283 {
		t.Errorf("the check value of CRC32C is not %#x", got)
	}
}

func TestUvarintLenAtEveryBoundary(t *testing.T) {
	for shift := range 65 {
		for _, v := range []uint64{1<<shift - 1, 1 << shift} {
			var e Encoder
			if e.Uvarint(v); UvarintLen(v) != len(e) {
				t.Errorf("UvarintLen(%d) = %d, want %d", v, UvarintLen(v), len(e))
			}
		}
	}
}

func TestBadFieldFailsTheDecoderForGood(t *testing.T) {
	for name, c := range map[string]struct {
		input string
		read  func(*Decoder)
	}{
		"a flag of 2":         {"\x02", func(d *Decoder) { d.Bool() }},
		"65 bits":             {"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", func(d *Decoder) { d.Uvarint() }},
		"33 bits":             {"\x80\x80\x80\x80\x10", func(d *Decoder) { d.Uvarint32() }},
		"a false count":       {"\xff\xff\xff\xff\xff\x7f", func(d *Decoder) { List(d, d.Fixed64) }},
		"a negative length":   {"", func(d *Decoder) { d.Raw(-1) }},
		"unknown compression": {"\x09", (*Decoder).Unpack},
		"false zstd":          {"\x01", (*Decoder).Unpack},
	} {
		d := NewDecoder([]byte(c.input + "more"))
		c.read(&d)
		first := d.Err()
		if !errors.Is(first, ErrMalformed) || d.Byte() != 0 || d.Text() != "" || !errors.Is(d.Err(), first) {
			t.Errorf("%s: got %v, and then %v", name, first, d.Err())
		}
	}
}

func TestPackedBytesComeBack(t *testing.T) {
	for _, size := range []int{0, 1, worthCompressing - 1, worthCompressing, 1 << 20} {
		want := bytes.Repeat([]byte("main.work "), size/10+1)[:size]
		e := Encoder{7}
		e.Pack(want)
		d := NewDecoder(e)
		before := d.Byte()
		d.Unpack()
		if got := d.Rest(); before != 7 || !bytes.Equal(got, want) || d.Err() != nil {
			t.Errorf("%d bytes came back as %d, %v", size, len(got), d.Err())
		}
		if size >= worthCompressing && len(e) > size/2 {
			t.Errorf("%d repetitive bytes take %d", size, len(e))
		}
	}
}

func TestChecksumNoticesEveryBitFlip(t *testing.T) {
	e := Encoder("payload")
	e.AppendChecksum()
	if body, ok := CutChecksum(e); !ok || string(body) != "payload" {
		t.Fatalf("got %q, %v", body, ok)
	}
	for bit := range 8 * len(e) {
		flipped := slices.Clone(e)
		flipped[bit/8] ^= 1 << (bit % 8)
		if _, ok := CutChecksum(flipped); ok {
			t.Errorf("bit %d went unnoticed", bit)
		}
	}
	if _, ok := CutChecksum(make([]byte, 3)); ok {
		t.Error("three bytes have a checksum")
	}
}

func TestCopyOfADecoderReadsAndFailsAlone(t *testing.T) {
	d := NewDecoder([]byte{1, 2})
	ahead := d
	if ahead.Raw(2); ahead.Byte() != 0 || ahead.Err() == nil {
		t.Error("the copy read past the end")
	}
	if first := d.Byte(); first != 1 || d.Len() != 1 || d.Err() != nil {
		t.Errorf("the original then gave %d, %v", first, d.Err())
	}
}

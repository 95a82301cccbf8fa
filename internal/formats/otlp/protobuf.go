package otlp

import (
	"errors"
	"fmt"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/wire"
)

// Protobuf's wire types.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

// maxListed bounds a packed list, in which each byte takes eight once it is read.
const maxListed = 1 << 20

// Versions before the first that has a number reuse the numbers of fields.
var errOtherVersion = errors.New("its sender may use a schema older than opentelemetry-proto 1.10, and only development version " + Version + " is read")

// A message reads the fields of a protobuf message in turn. Each call of next is followed by one
// call that reads or skips the value. After a failure there are no more fields.
type message struct {
	d        wire.Decoder
	what     string
	failure  *error // the first of the whole request
	number   uint64
	wireType uint64
}

func (m *message) next() bool {
	if m.d.Len() > 0 {
		tag := m.d.Uvarint()
		if m.number, m.wireType = tag>>3, tag&7; m.number != 0 {
			return *m.failure == nil
		}
		m.d.Fail("a field has the number 0")
	}
	if m.d.Err() != nil && *m.failure == nil {
		*m.failure = fmt.Errorf("%s is cut short, or is not protobuf", m.what)
	}
	return false
}

func (m *message) expect(wireType uint64) {
	if m.wireType != wireType && *m.failure == nil {
		*m.failure = fmt.Errorf("field %d of %s has the wrong type; %w", m.number, m.what, errOtherVersion)
	}
}

func (m *message) varint() uint64 {
	m.expect(wireVarint)
	return m.d.Uvarint()
}

func (m *message) fixed() uint64 {
	m.expect(wireFixed64)
	return m.d.Fixed64()
}

func (m *message) bytes() []byte {
	m.expect(wireBytes)
	return m.d.Bytes()
}

// list appends the numbers of a repeated field of that wire type, which may be packed.
func (m *message) list(to []uint64, wireType uint64) []uint64 {
	if m.wireType == wireType {
		return append(to, readNumber(&m.d, wireType))
	}
	packed := wire.NewDecoder(m.bytes())
	for packed.Len() > 0 && len(to) < maxListed {
		to = append(to, readNumber(&packed, wireType))
	}
	if packed.Len() > 0 && *m.failure == nil {
		*m.failure = formats.Within(len(to)+1, maxListed, "numbers in one list")
	}
	if packed.Err() != nil {
		m.d.Fail("a list is cut short")
	}
	return to
}

func readNumber(d *wire.Decoder, wireType uint64) uint64 {
	if wireType == wireFixed64 {
		return d.Fixed64()
	}
	return d.Uvarint()
}

func (m *message) skip() {
	switch m.wireType {
	case wireVarint:
		m.d.Uvarint()
	case wireFixed64:
		m.d.Fixed64()
	case wireBytes:
		m.d.Bytes()
	case wireFixed32:
		m.d.Fixed32()
	default:
		m.d.Fail("a field has no known type")
	}
}

// An encoder is a protobuf message that grows by a field with each call.
type encoder struct{ wire.Encoder }

func (e *encoder) tag(number, wireType uint64) { e.Uvarint(number<<3 | wireType) }

// varint leaves out a zero, which is the default.
func (e *encoder) varint(number, v uint64) {
	if v != 0 {
		e.Uvarints(number<<3|wireVarint, v)
	}
}

func (e *encoder) fixed(number, v uint64) {
	e.tag(number, wireFixed64)
	e.Fixed64(v)
}

func (e *encoder) bytes(number uint64, b []byte) {
	e.tag(number, wireBytes)
	e.Bytes(b)
}

// list packs numbers of a wire type.
func (e *encoder) list(number, wireType uint64, values []uint64) {
	var packed wire.Encoder
	for _, v := range values {
		if wireType == wireFixed64 {
			packed.Fixed64(v)
		} else {
			packed.Uvarint(v)
		}
	}
	if len(packed) > 0 {
		e.bytes(number, packed)
	}
}

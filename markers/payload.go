package markers

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/profstore/profstore/internal/wire"
)

// Each attribute starts with one number: its kind in the low bits, and above them its
// field's position plus one, or 0 if its key follows.
const kindBits = 3

// AppendPayload appends the attributes of a marker of type t, as they are stored.
func (t *Type) AppendPayload(dst []byte, attrs []Attr) []byte {
	fields := t.fields()
	for i := range attrs {
		a, field := &attrs[i], i+1
		if i >= len(fields) || fields[i].Key != a.Key { // as a rule they come in the schema's order
			field = t.position(a.Key) + 1
		}
		dst = binary.AppendUvarint(dst, uint64(field)<<kindBits|uint64(a.Value.kind))
		if field == 0 {
			dst = appendText(dst, a.Key)
		}
		switch v := &a.Value; v.kind {
		case KindString, KindJSON:
			dst = appendText(dst, v.text)
		case KindInt, KindDuration:
			dst = binary.AppendVarint(dst, int64(v.bits))
		case KindUint, KindBool:
			dst = binary.AppendUvarint(dst, v.bits)
		case KindFloat:
			dst = binary.LittleEndian.AppendUint64(dst, v.bits)
		}
	}
	return dst
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// DecodePayload returns the attributes that AppendPayload encoded.
func (t *Type) DecodePayload(b []byte) (attrs []Attr, err error) {
	if len(b) == 0 {
		return nil, nil
	}
	var room [8]Attr // so that most markers take one allocation
	decoded, d := room[:0], wire.NewDecoder(b)
	for d.Len() > 0 {
		head := d.Uvarint()
		a := Attr{Value: Value{kind: Kind(head & (1<<kindBits - 1))}}
		switch field := head >> kindBits; {
		case field == 0:
			a.Key = d.Text()
		case field <= uint64(len(t.fields())):
			a.Key = t.fields()[field-1].Key
		default:
			d.Fail("an attribute is of a field that its schema lacks")
		}
		switch v := &a.Value; v.kind {
		case KindString, KindJSON:
			if v.text = d.Text(); v.kind == KindJSON && !json.Valid([]byte(v.text)) {
				d.Fail("an attribute is not the JSON that it claims to be")
			}
		case KindInt, KindDuration:
			v.bits = uint64(d.Varint())
		case KindUint, KindBool:
			v.bits = d.Uvarint()
		case KindFloat:
			v.bits = d.Fixed64()
		default:
			d.Fail("an attribute is of an unknown kind")
		}
		decoded = append(decoded, a)
	}
	if d.Err() != nil {
		return nil, d.Err()
	}
	return slices.Clone(decoded), nil
}

package markers

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"time"
)

// A Kind says how a Value is held.
type Kind uint8

// The numbers are stored, and frozen.
const (
	KindString   Kind = 0
	KindInt      Kind = 1
	KindUint     Kind = 2
	KindFloat    Kind = 3
	KindBool     Kind = 4
	KindDuration Kind = 5
	KindJSON     Kind = 6 // a list, an object or null, as text
)

// An Attr is a key and its value. A key that the schema lacks is stored too, at the cost of
// its bytes.
type Attr struct {
	Key   string
	Value Value
}

// A Value holds any Kind without allocating. The zero Value is the empty string.
type Value struct {
	kind Kind
	bits uint64
	text string
}

// String returns an Attr for a string.
func String(key, v string) Attr { return Attr{key, Value{kind: KindString, text: v}} }

// Int returns an Attr for a signed integer.
func Int[N ~int | ~int8 | ~int16 | ~int32 | ~int64](key string, v N) Attr {
	return Attr{key, Value{kind: KindInt, bits: uint64(v)}}
}

// Uint returns an Attr for an unsigned integer.
func Uint[N ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64](key string, v N) Attr {
	return Attr{key, Value{kind: KindUint, bits: uint64(v)}}
}

// Float returns an Attr for a floating-point number.
func Float(key string, v float64) Attr {
	return Attr{key, Value{kind: KindFloat, bits: math.Float64bits(v)}}
}

// Bool returns an Attr for a truth value.
func Bool(key string, v bool) Attr {
	a := Attr{key, Value{kind: KindBool}}
	if v {
		a.Value.bits = 1
	}
	return a
}

// Duration returns an Attr for a length of time.
func Duration(key string, v time.Duration) Attr {
	return Attr{key, Value{kind: KindDuration, bits: uint64(v)}}
}

// JSON returns an Attr for a JSON text. A string, number or truth value gets its own Kind,
// with integers kept exact, and a text that is not JSON becomes a string.
func JSON(key string, text []byte) Attr {
	text = bytes.TrimSpace(text)
	if !json.Valid(text) {
		return String(key, string(text))
	}
	switch text[0] {
	case '"':
		var s string
		_ = json.Unmarshal(text, &s) // it is valid
		return String(key, s)
	case 't', 'f':
		return Bool(key, text[0] == 't')
	case '[', '{', 'n':
	default:
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return Int(key, n)
		}
		if n, err := strconv.ParseUint(string(text), 10, 64); err == nil {
			return Uint(key, n)
		}
		if n, err := strconv.ParseFloat(string(text), 64); err == nil {
			return Float(key, n)
		}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, text) // it is valid
	return Attr{key, Value{kind: KindJSON, text: compact.String()}}
}

// Kind returns how v is held.
func (v Value) Kind() Kind { return v.kind }

// Int64 returns the number in an integer, a duration or a truth value, and otherwise 0. An
// unsigned integer above the range of int64 wraps.
func (v Value) Int64() int64 {
	if v.kind == KindFloat {
		return 0
	}
	return int64(v.bits)
}

// Float64 returns v as a number, with a duration in nanoseconds, and whether it is one.
func (v Value) Float64() (float64, bool) {
	switch v.kind {
	case KindInt, KindDuration:
		return float64(int64(v.bits)), true
	case KindUint:
		return float64(v.bits), true
	case KindFloat:
		return math.Float64frombits(v.bits), true
	default:
		return 0, false
	}
}

// String returns v as plain text.
func (v Value) String() string {
	switch v.kind {
	case KindInt:
		return strconv.FormatInt(int64(v.bits), 10)
	case KindUint:
		return strconv.FormatUint(v.bits, 10)
	case KindFloat:
		return strconv.FormatFloat(math.Float64frombits(v.bits), 'g', -1, 64)
	case KindBool:
		return strconv.FormatBool(v.bits != 0)
	case KindDuration:
		return time.Duration(v.bits).String()
	default:
		return v.text
	}
}

// AppendJSON appends v as JSON, for a field of the given format. A duration is a number in
// that format's unit, or else in nanoseconds. A float that JSON lacks is a string.
func (v Value) AppendJSON(dst []byte, f Format) []byte {
	switch n, _ := v.Float64(); {
	case v.kind == KindDuration && f.Unit() > time.Nanosecond:
		return strconv.AppendFloat(dst, n/float64(f.Unit()), 'f', -1, 64)
	case v.kind == KindDuration:
		return strconv.AppendInt(dst, v.Int64(), 10)
	case v.kind == KindString || math.IsNaN(n) || math.IsInf(n, 0):
		quoted, _ := json.Marshal(v.String()) // a string always encodes
		return append(dst, quoted...)
	}
	return append(dst, v.String()...)
}

package otlp

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/internal/wire"
)

// maxNesting is how deep the values of attributes may hold one another.
const maxNesting = 8

// FromJSON turns a request in OTLP's JSON into protobuf. It skips the keys that it does not know,
// as the specification asks.
func FromJSON(text []byte) ([]byte, error) {
	if err := rawjson.Check(text, 0); err != nil {
		return nil, fmt.Errorf("it is %w", err)
	}
	const ownLevels, levelsOfAValue = 8, 3
	var e encoder
	err := e.object(text, requestType, ownLevels+levelsOfAValue*maxNesting)
	return e.Encoder, err
}

func (e *encoder) object(object []byte, of messageType, levels int) error {
	if rawjson.Enter(object, '{') == nil {
		return fmt.Errorf("%.40s is not an object", object)
	} else if levels == 0 {
		return errTooDeep
	}
	for key, value := range rawjson.Members(object) {
		i := slices.IndexFunc(schema[of], func(f field) bool { return f.isCalled(key) })
		if i < 0 || string(value) == "null" {
			continue
		}
		if err := e.member(&schema[of][i], value, levels); errors.Is(err, errTooDeep) {
			return err
		} else if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// isCalled also takes the name that the field has in protobuf, as the collector does.
func (f *field) isCalled(key []byte) bool {
	return f.name == string(key) || bytes.IndexByte(key, '_') > 0 && strings.EqualFold(f.name, strings.ReplaceAll(string(key), "_", ""))
}

func (e *encoder) member(f *field, value []byte, levels int) error {
	switch isList := value[0] == '['; {
	case f.encoding == retired, isList && f.message == valueTypeType:
		return errOtherVersion
	case !f.repeated:
		return e.value(f, value, levels)
	case !isList:
		return fmt.Errorf("%.40s is not a list", value)
	}
	for element := range rawjson.Elements(value) {
		if err := e.value(f, element, levels); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) value(f *field, value []byte, levels int) error {
	switch f.encoding {
	case asMessage:
		var inner encoder
		err := inner.object(value, f.message, levels-1)
		e.bytes(f.number, inner.Encoder)
		return err
	case asText, asBytes, asID:
		b, ok := parseBytes(rawjson.Text(value), f.encoding)
		if !ok || value[0] != '"' {
			return fmt.Errorf("%.40s is not %s", value, map[encoding]string{asText: "a string", asBytes: "base64", asID: "hexadecimal"}[f.encoding])
		}
		e.bytes(f.number, b)
		return nil
	}
	switch n, ok := parseNumber(value, f.encoding); {
	case !ok:
		return fmt.Errorf("%.40s is not a value that it can have", value)
	case f.encoding == asFixed || f.encoding == asDouble:
		e.fixed(f.number, n)
	default:
		e.Uvarints(f.number<<3|wireVarint, n) // a zero counts in a list
	}
	return nil
}

func parseBytes(text string, as encoding) (_ []byte, ok bool) {
	if as == asText {
		return []byte(text), true
	}
	// Protobuf's own libraries write an ID as base64, which at its length always ends in padding.
	decode := hex.DecodeString
	if as == asBytes || strings.HasSuffix(text, "=") {
		decode = base64.StdEncoding.DecodeString
	}
	b, err := decode(text)
	return b, err == nil
}

// parseNumber returns the bits that protobuf has for a value.
func parseNumber(value []byte, as encoding) (_ uint64, ok bool) {
	text := string(bytes.Trim(value, `"`))
	switch as {
	case asBool:
		if text == "true" {
			return 1, true
		}
		return 0, text == "false"
	case asDouble:
		v, err := strconv.ParseFloat(text, 64)
		return math.Float64bits(v), err == nil
	case asUnsigned, asFixed:
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return n, true
		}
	}
	n, ok := rawjson.Int(value)
	return uint64(n), ok && (n >= 0 || as == asIndex || as == asSigned)
}

// writeJSON writes a message that a Writer made. So it is sound, its lists of numbers are packed, and
// the elements of each other list lie together.
func writeJSON(w *bufio.Writer, data []byte, of messageType) {
	put := func(texts ...string) {
		for _, text := range texts {
			_, _ = w.WriteString(text) // Flush reports it
		}
	}
	var last *field
	closeList := func() {
		if last != nil && last.repeated {
			put("]")
		}
	}
	put("{")
	for m := (message{d: wire.NewDecoder(data), failure: new(error)}); m.next(); {
		f := &schema[of][slices.IndexFunc(schema[of], func(f field) bool { return f.number == m.number })]
		if f != last {
			closeList()
		}
		if last != nil {
			put(",")
		}
		if f != last {
			if put(`"`, f.name, `":`); f.repeated {
				put("[")
			}
		}
		switch last = f; f.encoding {
		case asMessage:
			writeJSON(w, m.bytes(), f.message)
		case asText:
			quoted, _ := json.Marshal(string(m.bytes())) // a string cannot fail
			put(string(quoted))
		case asID:
			put(`"`, hex.EncodeToString(m.bytes()), `"`)
		default:
			put(formatNumbers(&m, f.encoding))
		}
	}
	closeList()
	put("}")
}

func formatNumbers(m *message, as encoding) string {
	wireType := uint64(wireVarint)
	if as == asFixed {
		wireType = wireFixed64
	}
	var texts []string
	for _, n := range m.list(nil, wireType) {
		switch as {
		case asBool:
			texts = append(texts, strconv.FormatBool(n != 0))
		case asIndex:
			texts = append(texts, strconv.FormatUint(n, 10))
		case asSigned:
			texts = append(texts, `"`+strconv.FormatInt(int64(n), 10)+`"`)
		default:
			texts = append(texts, `"`+strconv.FormatUint(n, 10)+`"`)
		}
	}
	return strings.Join(texts, ",")
}

package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode/utf8"
)

// ErrTruncated means that a text is sound as far as it goes.
var ErrTruncated = errors.New("truncated")

// Check returns nil for valid JSON. Its errors complete the words "the file is". offset is where
// data lies in that file.
func Check(data []byte, offset int) error {
	if json.Valid(data) {
		return nil
	}
	// A Decoder tells an early end from a bad last byte, and Unmarshal sees what follows a value.
	err := json.NewDecoder(bytes.NewReader(data)).Decode(&struct{}{})
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: its JSON stops at byte %d", ErrTruncated, offset+len(data))
	}
	err = json.Unmarshal(data, &struct{}{})
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset += int(syntax.Offset)
	}
	return fmt.Errorf("not valid JSON at byte %d: %w", offset, err)
}

// Text returns a string's contents, nothing for null, and any other value as it is written.
func Text(value []byte) (text string) {
	switch {
	case len(value) == 0 || string(value) == "null":
		return ""
	case value[0] != '"':
		return string(value)
	}
	return Unescape(unquote(value))
}

// Unescape returns the text that stood between quotes. Bytes that are not UTF-8 are replaced.
func Unescape(escaped []byte) (text string) {
	if bytes.IndexByte(escaped, '\\') < 0 && utf8.Valid(escaped) {
		return string(escaped)
	}
	_ = json.Unmarshal([]byte(`"`+string(escaped)+`"`), &text) // Check reports a bad escape
	return text
}

// Float returns a finite number. Some producers put theirs in quotes.
func Float(value []byte) (float64, bool) {
	v, err := strconv.ParseFloat(string(bytes.Trim(value, `"`)), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return 0, false
	}
	return v, true
}

// Int is Float for a whole number, which it keeps exact.
func Int(value []byte) (int64, bool) {
	if n, err := strconv.ParseInt(string(bytes.Trim(value, `"`)), 10, 64); err == nil {
		return n, true
	}
	if whole, zeros, found := bytes.Cut(value, []byte(".")); found && len(bytes.TrimRight(zeros, `0"`)) == 0 {
		return Int(whole)
	}
	if v, ok := Float(value); ok && v == math.Trunc(v) && math.Abs(v) <= 1<<53 {
		return int64(v), true
	}
	return 0, false
}

// Texts is Text with a memory, so that equal texts are unescaped and held once.
type Texts map[string]string

// Of returns the Text of a value.
func (t Texts) Of(value []byte) string {
	text, ok := t[string(value)]
	if !ok {
		text = Text(value)
		t[string(value)] = text
	}
	return text
}

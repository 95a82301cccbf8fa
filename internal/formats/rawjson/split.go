// Package rawjson splits JSON in place.
//
// encoding/json can neither look into a truncated text nor keep the order of keys, and a
// recording has millions of cells. Splitting validates nothing, and is safe on any bytes:
// [Check] a text before believing it.
package rawjson

import (
	"bytes"
	"iter"
	"slices"
)

// Members yields the keys of an object, still escaped, with their values.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, rest := Next(Enter(object, '{')); key != nil; key, rest = Next(rest) {
			var value []byte
			if value, rest = Next(rest); value == nil || !yield(unquote(key), value) {
				return
			}
		}
	}
}

// Member returns the value of a key, or nil.
func Member(object []byte, key string) []byte {
	for k, value := range Members(object) {
		if string(k) == key {
			return value
		}
	}
	return nil
}

// Seek returns all of object from the value of a key on, or nil. It is for a look into a large
// text: it does not find the value's end, and walks no text in which the key never occurs.
func Seek(object []byte, key string) []byte {
	rest, quoted := Enter(object, '{'), []byte(`"`+key+`"`)
	if !bytes.Contains(rest, quoted) {
		return nil
	}
	for k, rest := Next(rest); k != nil; k, rest = Next(rest) {
		if bytes.Equal(k, quoted) {
			return skipSeparators(rest)
		}
		_, rest = Next(rest)
	}
	return nil
}

// HasKey reports whether an object has any of the keys.
func HasKey(object []byte, keys ...string) bool {
	for key, rest := Next(Enter(object, '{')); key != nil; key, rest = Next(rest) {
		if slices.Contains(keys, string(unquote(key))) {
			return true
		}
		_, rest = Next(rest)
	}
	return false
}

// Elements yields the elements of a list.
func Elements(list []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for element, rest := Next(First(list)); element != nil && yield(element); {
			element, rest = Next(rest)
		}
	}
}

// First returns all of a list from its first element on, or nil if it is no list.
func First(list []byte) []byte { return Enter(list, '[') }

// Len returns the number of elements in a list.
func Len(list []byte) (n int) {
	for range Elements(list) {
		n++
	}
	return n
}

// Next cuts the next key or value off data. At a closing bracket or the end, value is nil.
func Next(data []byte) (value, rest []byte) {
	if data = skipSeparators(data); len(data) == 0 || closes(data[0]) {
		return nil, data
	}
	n := valueLength(data)
	return data[:n:n], data[n:]
}

// Enter returns what follows a bracket, or nil unless data begins with it.
func Enter(data []byte, opening byte) []byte {
	if data = skipSeparators(data); len(data) == 0 || data[0] != opening {
		return nil
	}
	return data[1:]
}

// Leave returns what follows a closing bracket, if that comes next.
func Leave(data []byte) (rest []byte, closed bool) {
	if data = skipSeparators(data); len(data) == 0 || !closes(data[0]) {
		return data, false
	}
	return data[1:], true
}

func unquote(text []byte) []byte { return bytes.TrimSuffix(text[1:], []byte(`"`)) }

func closes(c byte) bool    { return c == '}' || c == ']' }
func separates(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func skipSeparators(data []byte) []byte {
	for len(data) > 0 && separates(data[0]) {
		data = data[1:]
	}
	return data
}

// valueLength returns the length of the value that begins data, or of all that is left of it.
func valueLength(data []byte) int {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (closes(c) || separates(c)):
			return i
		case closes(c):
			depth--
		}
	}
	return len(data)
}

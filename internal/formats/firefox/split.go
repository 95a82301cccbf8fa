package firefox

import (
	"bytes"
	"iter"
)

// encoding/json can neither look into a truncated text nor keep the order of keys, and a
// recording has millions of cells. So these split JSON in place. They validate nothing.

// members yields the keys of an object, still escaped, with their values.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var key []byte
		for item := range items(object, '{') {
			if key == nil {
				key = bytes.TrimSuffix(item[1:], []byte(`"`))
				continue
			}
			if !yield(key, item) {
				return
			}
			key = nil
		}
	}
}

// member returns the value of a key, or nil.
func member(object []byte, key string) []byte {
	for k, value := range members(object) {
		if string(k) == key {
			return value
		}
	}
	return nil
}

func elements(list []byte) iter.Seq[[]byte] { return items(list, '[') }

// items yields the texts between a pair of brackets, if data begins with the opening one.
func items(data []byte, opening byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest := skipSeparators(data)
		if len(rest) == 0 || rest[0] != opening {
			return
		}
		for rest = skipSeparators(rest[1:]); len(rest) > 0 && !closes(rest[0]); {
			n := valueLength(rest)
			if !yield(rest[:n:n]) {
				return
			}
			rest = skipSeparators(rest[n:])
		}
	}
}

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

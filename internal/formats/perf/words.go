package perf

import (
	"bytes"
	"strconv"
	"time"
)

// perf pads its numbers, and where a line has few fields only their widths tell them apart.
// A width includes the blanks before the number.
const (
	periodWidth  = 10
	addressWidth = 17
)

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func trimLeft(text []byte) []byte {
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	return text
}

func firstWord(text []byte) (word, rest []byte) {
	text = trimLeft(text)
	end := 0
	for end < len(text) && !isBlank(text[end]) {
		end++
	}
	return text[:end], text[end:]
}

func lastWord(text []byte) (rest, word []byte) {
	start := len(text)
	for start > 0 && !isBlank(text[start-1]) {
		start--
	}
	return trimRight(text[:start]), text[start:]
}

func trimRight(text []byte) []byte { return bytes.TrimRight(text, " \t") }

func isDecimal(word []byte) bool {
	for _, c := range word {
		if c < '0' || c > '9' {
			return false
		}
	}
	return len(word) > 0
}

func isAddress(word []byte) bool {
	for _, c := range word {
		if (c < '0' || c > '9') && (c < 'a' || c > 'f') {
			return false
		}
	}
	return len(word) > 0 && len(word) <= 16
}

// parseSeconds reads "12.000345", with 3 to 9 decimals.
func parseSeconds(word []byte) (time.Duration, bool) {
	whole, fraction, _ := bytes.Cut(word, []byte("."))
	if !isDecimal(whole) || !isDecimal(fraction) || len(fraction) < 3 || len(fraction) > 9 {
		return 0, false
	}
	seconds, err := strconv.ParseUint(string(whole), 10, 33) // so that nanoseconds fit
	nanos, _ := strconv.ParseUint(string(fraction), 10, 64)
	for range 9 - len(fraction) {
		nanos *= 10
	}
	return time.Duration(seconds*1e9 + nanos), err == nil
}

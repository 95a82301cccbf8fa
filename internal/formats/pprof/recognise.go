package pprof

import (
	"bytes"
	"unicode"
)

// Recognise reports whether data is surely a profile, or the beginning of one. Parse reads
// some rare legacy forms that it does not know.
func Recognise(data []byte) bool {
	rest, isRuled := bytes.CutPrefix(firstLine(data), []byte("--- "))
	return isRuled && bytes.Contains(rest, []byte("---")) || isCountingText(data) || scan(data).sampleTypes > 0
}

// isCountingText reports whether data starts as "goroutine profile: total 5" or "heap profile: 1: 8" does.
func isCountingText(data []byte) bool {
	word, rest, _ := bytes.Cut(firstLine(data), []byte(" "))
	return bytes.HasPrefix(rest, []byte("profile: ")) && !bytes.ContainsRune(firstLine(data), ';') && !bytes.ContainsFunc(word, unicode.IsControl)
}

func firstLine(data []byte) []byte {
	first, _, _ := bytes.Cut(data[:min(len(data), 100)], []byte("\n"))
	return first
}

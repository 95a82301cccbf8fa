package pprof

import "bytes"

// Recognise reports whether data is surely a profile, or the beginning of one. Parse reads
// some rare legacy forms that it does not know.
func Recognise(data []byte) bool {
	first, _, _ := bytes.Cut(data[:min(len(data), 100)], []byte("\n"))
	if word, rest, _ := bytes.Cut(first, []byte(" ")); string(word) == "---" && bytes.Contains(rest, []byte("---")) ||
		bytes.HasPrefix(rest, []byte("profile: ")) && !bytes.ContainsRune(first, ';') {
		return true
	}
	return scan(data).sampleTypes > 0
}

// Package term lays out text, numbers and tables for people at a terminal.
package term

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean returns s with every byte that a terminal would act on spelled as a Go escape:
// control characters, marks that reorder text, and invalid UTF-8.
func Clean(s string) string {
	if !strings.ContainsFunc(s, isActive) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case r != utf8.RuneError && isActive(r):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// CleanLines is Clean for a text whose line breaks are meant.
func CleanLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Clean(line)
	}
	return strings.Join(lines, "\n")
}

// JSONWriter returns a writer for a json.Encoder. It escapes the characters that the
// encoder lets through and a terminal would act on, which changes no value.
func JSONWriter(w io.Writer) io.Writer { return jsonWriter{w} }

type jsonWriter struct{ w io.Writer }

// Write relies on the encoder to write whole values.
func (j jsonWriter) Write(value []byte) (int, error) {
	escaped := make([]byte, 0, len(value))
	for _, r := range string(value) {
		if r >= 0x7f && isActive(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	if _, err := j.w.Write(escaped); err != nil {
		return 0, err
	}
	return len(value), nil
}

func isActive(r rune) bool {
	return unicode.IsControl(r) || r >= 0x80 && (r == utf8.RuneError || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

// Some joins the first few items, and counts the rest.
func Some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// HeaderText returns text as the inside of a quoted Go string, which is printable ASCII.
func HeaderText(text string) string {
	const longest = 1000 // characters, since proxies refuse large headers
	quoted := strconv.QuoteToASCII(fmt.Sprintf("%.*s", longest, strings.Join(strings.Fields(text), " ")))
	return quoted[1 : len(quoted)-1]
}

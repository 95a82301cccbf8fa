package folded

import (
	"bytes"

	"github.com/profstore/profstore/internal/formats"
)

// linesToRecognise is how far Recognise looks, apart from comments and blank lines.
const linesToRecognise = 1000

// Recognise reports whether data has the marks of folded stacks. Lines with several frames are
// good evidence. Much other text has lines that end in a number, so without those nearly every line
// must be a name and a count.
func Recognise(data []byte) bool {
	var nested, flat, other int
	for _, line := range formats.Lines(data) {
		if isAustinHeader(line) {
			return true
		} else if isComment(line) {
			continue
		}
		if bytes.IndexByte(line, 0) >= 0 && nested+flat <= other {
			return false
		}
		switch stack, _, ok := split(line); {
		case !ok || isTableRow(line, stack):
			other++
		case bytes.IndexByte(stack, ';') >= 0:
			nested++
		default:
			flat++
		}
		if nested+flat+other == linesToRecognise {
			break
		}
	}
	if nested == 0 {
		return flat > 9*other
	}
	return 8*nested+flat > other
}

// isTableRow reports whether a line that ends in a number is laid out in columns, or as a tree.
func isTableRow(line, stack []byte) bool {
	if len(stack) == 0 || bytes.IndexByte(stack, ';') >= 0 {
		return false
	}
	_, last, hasNumber := split(stack)
	return line[0] == ' ' || line[0] == '\t' || bytes.Contains(stack, []byte("  ")) || bytes.IndexByte(stack, '\t') >= 0 ||
		isNumber(stack) && len(line) > len(stack) && bytes.ContainsRune(stack, '.') || hasNumber && bytes.ContainsRune(last, '.')
}

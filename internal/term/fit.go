package term

import (
	"regexp"
	"strings"
	"sync"

	"github.com/rivo/uniseg"
)

// Width returns the number of columns that clean text takes.
func Width(s string) int { return uniseg.StringWidth(s) }

var (
	typeArguments = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[go\.shape\..*\]`) })
	folders       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/?(?:[\w.~@-]+/)+`) })
)

// Shorten fits a function's clean name in so many columns. It drops type arguments, then
// the folders of import paths and files, and then the middle.
func Shorten(name string, columns int) string {
	if Width(name) > columns {
		name = typeArguments().ReplaceAllString(name, "[…]")
	}
	if Width(name) > columns {
		name = folders().ReplaceAllString(name, "")
	}
	if Width(name) > columns {
		name = cutMiddle(name, columns)
	}
	return name
}

// cutMiddle keeps more of the end, which is where names differ.
func cutMiddle(s string, columns int) string {
	var head strings.Builder
	used, left := 1, Width(s)
	for state, inHead := -1, true; s != ""; {
		if !inHead && used+left <= columns {
			break
		}
		var cluster string
		var width int
		cluster, s, width, state = uniseg.FirstGraphemeClusterInString(s, state)
		left -= width
		if inHead = inHead && used-1+width <= (columns-1)/3; inHead {
			head.WriteString(cluster)
			used += width
		}
	}
	return head.String() + "…" + s
}

// Wrap breaks each line of a text at spaces, to fit so many columns, or not at all for 0.
// What is carried over keeps the line's indent.
func Wrap(text string, columns int) string {
	var out []string
	for line := range strings.SplitSeq(text, "\n") {
		if columns == 0 || Width(line) <= columns {
			out = append(out, line)
			continue
		}
		indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
		current := indent
		for word := range strings.FieldsSeq(line) {
			switch {
			case current == indent:
			case Width(current)+1+Width(word) > columns:
				out, current = append(out, current), indent
			default:
				current += " "
			}
			current += word
		}
		out = append(out, current)
	}
	return strings.Join(out, "\n")
}

// Package folded handles folded stacks: one line for each, root first, as "a;b;c 12".
package folded

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// emptyStack stands for the stack with no frames, so that its value stays in the total.
const emptyStack = "<empty>"

// Write writes the default type of p, sorted by stack. The format has no escapes, so a
// semicolon in a name becomes a colon. A control character becomes its Go escape, and so does
// a first one that would make the line a comment.
func Write(w io.Writer, p *store.Profile) error {
	column, names, sums := p.DefaultIndex(), map[*store.Frame][]string{}, map[string]int64{}
	var path []string
	for _, s := range p.Samples {
		if s.Values[column] == 0 {
			continue
		}
		path = path[:0]
		for stack := s.Stack; stack != nil; stack = stack.Caller {
			if names[stack.Frame] == nil {
				for _, name := range stack.Frame.Names() {
					names[stack.Frame] = append(names[stack.Frame], term.Clean(strings.ReplaceAll(name, ";", ":")))
				}
			}
			path = append(path, names[stack.Frame]...)
		}
		slices.Reverse(path)
		line := cmp.Or(strings.Join(path, ";"), emptyStack)
		if isComment([]byte(line)) {
			line = fmt.Sprintf(`\x%02x%s`, line[0], line[1:])
		}
		sum := sums[line]
		if err := tally.Add(&sum, s.Values[column]); err != nil {
			return err
		}
		sums[line] = sum
	}
	out := bufio.NewWriter(w)
	for _, line := range slices.Sorted(maps.Keys(sums)) {
		fmt.Fprintln(out, line, sums[line])
	}
	return out.Flush()
}

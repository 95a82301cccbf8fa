package crashreport

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// A Goroutine is one stack of a report of the Go runtime.
type Goroutine struct {
	ID    int64 // 0 for a thread's own stack
	State string
	Stack Stack

	elided int // the frames that the runtime left out of its middle
}

func (g Goroutine) String() string { return fmt.Sprintf("goroutine %d [%s]", g.ID, g.State) }

// cutMessage splits a report before its first stack.
func cutMessage(text string) (message, stacks string) {
	length := 0
	for line := range strings.Lines(text) {
		if _, ok := parseHeading(strings.TrimRight(line, "\r\n")); ok {
			break
		}
		length += len(line)
	}
	return text[:length], text[length:]
}

// goroutinesIn reads no further than it is asked to, since a report may have thousands.
func goroutinesIn(text string) iter.Seq[Goroutine] {
	return func(yield func(Goroutine) bool) {
		var g Goroutine
		var inside bool
		var function string // from the line before
		for line := range strings.Lines(text) {
			line = strings.TrimRight(line, "\r\n")
			switch {
			case !inside:
				g, inside = parseHeading(line)
			case line == "":
				if inside = false; !yield(g) {
					return
				}
			case line[0] == '\t' && function != "":
				g.Stack = append(g.Stack, parsePlace(function, line[1:]))
			case strings.HasPrefix(line, "..."):
				var n int32
				_, _ = fmt.Sscanf(line, "...%d frames elided", &n) // older releases give no number
				g.elided = max(g.elided, int(n))
			}
			if function = ""; strings.HasSuffix(line, ")") && line[0] != '\t' {
				function = line[:max(strings.LastIndexByte(line, '('), 0)]
			}
		}
		if inside {
			yield(g)
		}
	}
}

// parseHeading reads a line such as "goroutine 7 gp=0x1 [running]:".
func parseHeading(line string) (g Goroutine, ok bool) {
	g.Stack = Stack{}
	rest, ok := strings.CutPrefix(line, "goroutine ")
	if !ok || !strings.HasSuffix(rest, "]:") {
		return g, line == "runtime stack:"
	}
	number, _, _ := strings.Cut(rest, " ")
	_, state, ok := strings.Cut(strings.TrimSuffix(rest, "]:"), "[")
	id, err := strconv.ParseInt(number, 10, 64)
	g.ID, g.State = id, state
	return g, ok && err == nil
}

// parsePlace reads a line such as "/src/main.go:12 +0x1d".
func parsePlace(function, place string) Frame {
	colon := strings.LastIndexByte(place, ':')
	number, _, _ := strings.Cut(place[colon+1:], " ")
	line, _ := strconv.Atoi(number) // 0 is unknown
	return Frame{Function: function, File: place[:max(colon, 0)], Line: line}
}

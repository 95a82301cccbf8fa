package perf

import (
	"bytes"

	"github.com/profstore/profstore/internal/formats"
)

// Recognise reports whether data is the output of perf script.
func Recognise(data []byte) bool {
	if head := data[:min(len(data), 100)]; bytes.HasPrefix(head, []byte("# ========")) && bytes.Contains(head, []byte("# captured on")) {
		return true
	}
	c := survey(data)
	return (c.timed+c.untimed+c.frames)*4 > c.lines // perf's own messages may be among them
}

// A census counts the sorts of line at the start of a text.
type census struct {
	lines          int
	timed, untimed int // heads
	frames         int
}

// hasTimes goes by the majority, since the name of a thread can look like a time.
func (c census) hasTimes() bool { return c.timed > c.untimed }

func survey(data []byte) (c census) {
	const enoughLines, enoughOfALine = 2000, 1 << 10
	afterText := false // the last line was neither a head nor a frame
	for _, line := range formats.Lines(data) {
		if len(line) == 0 || string(line) == "#" || bytes.HasPrefix(line, []byte("# ")) {
			afterText = false
			continue
		}
		line = line[:min(len(line), enoughOfALine)]
		_, afterAddress := firstWord(line)
		_, place := cutAtAddress(line)
		_, symbol := firstWord(place)
		h, timed := parseTimedHead(line)
		followsText := afterText
		switch afterText = false; {
		case timed && (h.event != nil || h.period != nil || h.place != nil || line[len(line)-1] == ':'):
			c.timed++
		case isFrame(line) && (c.timed > 0 || len(line)-len(afterAddress) >= addressWidth):
			if c.frames++; followsText && line[0] == '\t' {
				c.untimed++
			}
		case len(symbol) > 0 && !isSideBand(line):
			c.untimed++
		default:
			afterText = !isSourceLine(line)
		}
		if c.lines++; c.lines == enoughLines {
			break
		}
	}
	return c
}

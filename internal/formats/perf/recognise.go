package perf

import (
	"bytes"
	"time"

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

// A layout is how many lines of each sort the start of a text has.
type layout struct {
	lines          int
	timed, untimed int // heads
	frames         int
	chains         int // that follow a head with no time
	times          []time.Duration
}

// hasTimes goes by the majority, since the name of a thread can look like a time.
func (c layout) hasTimes() bool { return c.timed > c.untimed }

func survey(data []byte) (c layout) {
	const enoughLines, enoughOfALine = 2000, 1 << 10
	const minAddress = 8 // with the blanks before it, for a frame that names no binary
	afterText := false   // the last line was neither a head nor a frame
	inChain, last := false, []byte(nil)
	for _, line := range formats.Lines(data) {
		if len(line) == 0 || string(line) == "#" || bytes.HasPrefix(line, []byte("# ")) {
			afterText, inChain = false, false
			continue
		}
		line = line[:min(len(line), enoughOfALine)]
		_, afterAddress := firstWord(line)
		_, place := cutAtAddress(line)
		_, symbol := firstWord(place)
		h, timed := parseTimedHead(line)
		followsText, followsFrame := afterText, inChain
		switch afterText, inChain = false, false; {
		case timed && (h.event != nil || h.period != nil || h.place != nil || line[len(line)-1] == ':' || isSideBand(line)):
			c.timed, c.times, inChain = c.timed+1, append(c.times, h.clock), true
		case followsText && isUntimedHead(last) && isLooseFrame(line) && (line[len(line)-1] == ')' || len(line)-len(afterAddress) >= minAddress):
			c.untimed, c.chains, c.frames, inChain = c.untimed+1, c.chains+1, c.frames+1, true
		case followsFrame && isLooseFrame(line):
			c.frames, inChain = c.frames+1, true
		case isFrame(line) && (c.timed > 0 || len(line)-len(afterAddress) >= addressWidth):
			if c.frames++; followsText && line[0] == '\t' {
				c.untimed++
			}
		case len(symbol) > 0 && !isSideBand(line):
			c.untimed++
		default:
			afterText = !isSourceLine(line)
		}
		last = line
		if c.lines++; c.lines == enoughLines {
			break
		}
	}
	return c
}

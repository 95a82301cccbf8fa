package perf

import (
	"bytes"
	"strconv"
	"time"
)

// maxThreadName is where Linux cuts a thread's name.
const maxThreadName = 15

// A head is the first line of a sample, of which any part may be missing:
//
//	NAME PID/TID [CPU] MISC TIME-OF-DAY SECONDS: PERIOD EVENT: DETAILS ADDRESS SYMBOL (BINARY)
type head struct {
	thread []byte // the name and the IDs
	cpu    int    // or -1
	clock  time.Duration
	timed  bool
	period []byte
	event  []byte
	place  []byte // from the address on, if the sample has no call chain
}

// parseTimedHead reads outwards from the time, since a thread's name may hold anything.
func parseTimedHead(line []byte) (h head, ok bool) {
	before, word, after := cutAtField(line, func(word []byte) bool {
		_, ok := parseSeconds(word)
		return ok
	})
	if word == nil {
		return head{}, false
	}
	h.parseThread(before)
	h.clock, h.timed = parseSeconds(word)
	if word, rest := firstWord(after); isDecimal(word) && (len(after)-len(rest) < addressWidth || startsWithEvent(rest)) {
		h.period, after = word, rest
	}
	if startsWithEvent(after) {
		word, after = firstWord(after)
		h.event = word[:len(word)-1]
	}
	if _, h.place = cutAtAddress(after); h.place == nil && isFrame(after) && bytes.HasSuffix(after, []byte(")")) {
		h.place = after // it has lost its padding
	}
	return h, true
}

// parseUntimedHead reads a line that was printed without the field "time".
func parseUntimedHead(line []byte) (h head) {
	start := 0
	if _, rest := firstWord(line); len(line)-len(rest) > addressWidth { // the ID of a thread with no name is as wide
		start = len(line) - len(rest)
	}
	before, place := cutAtAddress(line[start:])
	line, h.place = line[:start+len(before)], place
	if before, event, after := cutAtField(line, isEvent); event != nil && (len(after) == 0 || len(trimLeft(line))-len(after) > maxThreadName) {
		line, h.event = before, event
	}
	if rest, word := lastWord(line); isDecimal(word) && len(line)-len(rest) >= periodWidth && (len(rest) > 0 || len(line) == periodWidth || len(word) > periodWidth) {
		line, h.period = rest, word
	}
	h.parseThread(line)
	return h
}

// isUntimedHead reports whether a line with no instruction ends as a head does: in an event, a
// period, a CPU or a thread's ID.
func isUntimedHead(line []byte) bool {
	_, word := lastWord(line)
	return len(word) > 0 && (word[len(word)-1] == ':' && isEvent(word[:len(word)-1]) || isIDs(word) || parseCPU(word) >= 0)
}

func startsWithEvent(text []byte) bool {
	word, _ := firstWord(text)
	return len(word) > 1 && word[len(word)-1] == ':'
}

func isEvent(word []byte) bool { return len(word) > 1 && !isDecimal(word) }

// cutAtField finds a word that ends in a colon, and returns it without. One that could be a
// part of the thread's name gives way to a later one.
func cutAtField(line []byte, matches func(word []byte) bool) (before, field, after []byte) {
	name := trimLeft(line)
	for rest := name; len(rest) > 0; {
		var word []byte
		if word, rest = firstWord(rest); len(word) == 0 || word[len(word)-1] != ':' || !matches(word[:len(word)-1]) {
			continue
		}
		before, field, after = trimRight(line[:len(line)-len(rest)-len(word)]), word[:len(word)-1], rest
		if len(name)-len(rest) > maxThreadName {
			break
		}
	}
	return before, field, after
}

// cutAtAddress finds the sampled instruction. An address of data comes before it, and other
// wide numbers, which have no symbol, may come after.
func cutAtAddress(text []byte) (before, place []byte) {
	before = text
	for rest, named := text, false; len(rest) > 0; {
		word, after := firstWord(rest)
		if isAddress(word) && len(rest)-len(after) >= addressWidth {
			if place == nil {
				before = text[:len(text)-len(rest)]
			}
			if hasSymbol := len(after) > 1 && !isBlank(after[1]); hasSymbol || !named {
				place, named = rest, hasSymbol
			}
		}
		rest = after
	}
	return before, place
}

// parseThread reads what comes before the time, from its end.
func (h *head) parseThread(text []byte) {
	if rest, clock := lastWord(text); len(clock) > len(time.TimeOnly) && clock[2] == ':' {
		rest, date := lastWord(rest)
		if t, err := time.Parse(time.DateTime, string(date)+" "+string(clock)); err == nil {
			text, h.clock = rest, max(t.Sub(time.Unix(0, 0)), 0)
		}
	}
	if rest, misc := lastWord(text); len(misc) > 0 && len(misc) <= 3 && len(bytes.Trim(misc, "KUHGgMESp")) == 0 {
		if _, word := lastWord(rest); parseCPU(word) >= 0 || isIDs(word) {
			text = rest
		}
	}
	rest, word := lastWord(text)
	if h.cpu = parseCPU(word); h.cpu >= 0 {
		text = rest
	}
	h.thread = trimLeft(text)
}

// parseCPU reads "[003]", or returns -1.
func parseCPU(word []byte) int {
	if n := len(word); n >= len("[000]") && word[0] == '[' && word[n-1] == ']' {
		if cpu, err := strconv.ParseInt(string(word[1:n-1]), 10, 16); err == nil {
			return max(int(cpu), -1)
		}
	}
	return -1
}

func isIDs(word []byte) bool {
	_, _, ok := parseIDs(string(word))
	return ok
}

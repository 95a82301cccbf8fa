package pprof

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/formats"
)

// The text that Go serves for ?debug=1 has a record's labels and functions in comments below it,
// which the library skips:
//
//	3 @ 0x401011 0x402021
//	# labels: {"tenant":"blue"}
//	#	0x401010	main.wait+0x10	/src/m.go:10

var commentedFrame = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^#\s+0x([0-9a-f]{1,16})(?:\s+(.+?)\+0x[0-9a-f]+\s+(.*):(\d+))?$`)
})

// applyComments gives the samples the stacks and labels that the comments of their records have.
func applyComments(p *profile.Profile, text []byte) {
	isRecord := func(line []byte) bool {
		line = bytes.TrimLeft(line, " \t")
		return len(line) > 0 && '0' <= line[0] && line[0] <= '9' && bytes.Contains(line, []byte(" @"))
	}
	records := 0
	for _, line := range formats.Lines(text) {
		if isRecord(line) {
			records++
		}
	}
	if records != len(p.Sample) { // it is some other legacy form
		return
	}
	var sample *profile.Sample
	next, named, locations := 0, false, map[string]*profile.Location{}
	for _, line := range formats.Lines(text) {
		switch labels, hasLabels := bytes.CutPrefix(line, []byte("# labels: ")); {
		case isRecord(line):
			sample, next, named = p.Sample[next], next+1, false
		case sample == nil:
		case hasLabels:
			sample.Label = parseLabels(string(labels))
		default:
			l, known := locations[string(line)]
			if !known {
				l = addLocation(p, line)
				locations[string(line)] = l
			}
			if l == nil {
				continue
			}
			if !named {
				sample.Location, named = nil, true
			}
			sample.Location = append(sample.Location, l)
		}
	}
}

// addLocation returns nil for a line that is no frame.
func addLocation(p *profile.Profile, line []byte) *profile.Location {
	match := commentedFrame().FindSubmatch(line)
	if match == nil {
		return nil
	}
	l := &profile.Location{}
	l.Address, _ = strconv.ParseUint(string(match[1]), 16, 64) // the pattern has checked it
	if match[2] != nil {
		number, _ := strconv.ParseInt(string(match[4]), 10, 64)
		l.Line = []profile.Line{{Function: &profile.Function{Name: string(match[2]), Filename: string(match[3])}, Line: number}}
	}
	p.Location = append(p.Location, l)
	return l
}

// parseLabels reads {"key":"value", ...}, whose strings are quoted as Go does it and not as JSON.
func parseLabels(text string) map[string][]string {
	var texts []string
	for {
		quoted, err := strconv.QuotedPrefix(strings.TrimLeft(text, "{:, "))
		if err != nil {
			break
		}
		plain, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		texts, text = append(texts, plain), strings.TrimLeft(text, "{:, ")[len(quoted):]
	}
	labels := map[string][]string{}
	for ; len(texts) >= 2; texts = texts[2:] {
		labels[texts[0]] = []string{texts[1]}
	}
	return labels
}

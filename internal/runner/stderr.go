package runner

import (
	"bytes"
	"strings"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

const (
	maxLineBytes = 1 << 10
	// keptLines is how many of the last lines are stored at the end, and linesPerFlush how many as
	// the program goes. A store is no place for a whole log.
	keptLines, linesPerFlush = 50, 10
	maxGoReportBytes         = 1 << 20
)

// logType is the recorder's, so that both are shown alike.
var logType = markers.MustRegister(markers.Schema{
	Name:       conventions.LogType,
	ChartLabel: "{marker.data.msg}",
	TableLabel: "{marker.data.msg}",
	Locations:  []markers.Location{markers.MarkerChart, markers.MarkerTable},
	Fields:     []markers.Field{{Key: "msg", Label: "Message", Format: markers.FormatString, Searchable: true}},
})

// A stderrLog is an io.Writer that keeps the last lines, and the last report of a Go runtime.
type stderrLog struct {
	mu      sync.Mutex
	partial []byte
	wrote   time.Time
	lines   [keptLines]line // a ring
	count   int
	taken   int // of count

	report    []byte
	reportAt  time.Time
	hasStacks bool
}

type line struct {
	at   time.Time
	text []byte
}

func (l *stderrLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wrote = time.Now()
	for piece := range bytes.Lines(data) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		if l.partial = append(l.partial, text[:min(len(text), maxLineBytes-len(l.partial))]...); whole {
			l.endLine(l.wrote)
		}
	}
	return len(data), nil
}

func (l *stderrLog) endLine(now time.Time) {
	text := bytes.TrimSuffix(l.partial, []byte("\r"))
	l.partial = l.partial[:0]
	if startsGoReport(text) && (l.report == nil || l.hasStacks || now.Sub(l.reportAt) > time.Second) {
		l.report, l.reportAt, l.hasStacks = []byte{}, now, false
	}
	if l.report != nil && len(l.report) < maxGoReportBytes {
		l.report = append(append(l.report, text...), '\n')
		l.hasStacks = l.hasStacks || bytes.HasPrefix(text, []byte("goroutine ")) && bytes.HasSuffix(text, []byte("]:"))
	}
	if len(bytes.TrimSpace(text)) > 0 {
		slot := &l.lines[l.count%keptLines]
		slot.at, slot.text = now, append(slot.text[:0], text...)
		l.count++
	}
}

func startsGoReport(text []byte) bool {
	word, _, ok := bytes.Cut(text, []byte(": "))
	return ok && (string(word) == "panic" || string(word) == "fatal error" ||
		len(word) > 3 && len(bytes.TrimLeft(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) == 0 && bytes.HasPrefix(word, []byte("SIG")))
}

// takeMarkers returns the last of the lines since the last call. The first says how many were passed over.
// A line is dated when it arrives, but no later than until, which may be the program's end.
func (l *stderrLog) takeMarkers(most int, until time.Time) (taken []store.Marker) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := max(l.taken, l.count-most); i < l.count; i++ {
		line := l.lines[i%keptLines]
		if line.at.After(until) {
			line.at = until
		}
		attrs := []markers.Attr{markers.String("msg", string(line.text))}
		if i > l.taken {
			attrs = append(attrs, markers.Int("lines_skipped", i-l.taken))
		}
		taken, l.taken = append(taken, store.Marker{Type: logType, Name: "stderr", Category: "Log", Start: line.at, Attrs: attrs}), i+1
	}
	return taken
}

// end completes a line that has no newline, and returns the last ones.
func (l *stderrLog) end() (lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.partial) > 0 {
		l.endLine(l.wrote)
	}
	for i := max(l.count-keptLines, 0); i < l.count; i++ {
		lines = append(lines, string(l.lines[i%keptLines].text))
	}
	return lines
}

// goReport returns what a Go runtime has just printed as it died, or "".
func (l *stderrLog) goReport() string {
	const recent = time.Minute // a core dump takes a while
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.hasStacks || time.Since(l.reportAt) > recent {
		return ""
	}
	return strings.TrimSpace(string(l.report)) + "\n"
}

package firefox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

var base = time.UnixMilli(1700000000000)

// fixture returns a file of testdata, with pairs of texts replaced.
func fixture(tb testing.TB, name string, replacements ...string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	text := string(data)
	for pair := range slices.Chunk(replacements, 2) {
		if !strings.Contains(text, pair[0]) {
			tb.Fatalf("%s has no %s", name, pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return []byte(text)
}

func parse(data []byte) (*Recording, error) {
	c, err := Parse(data, formats.Source{})
	return &Recording{Name: c.Program, Timeline: c.Timeline}, err
}

func mustParse(tb testing.TB, data []byte) *Recording {
	tb.Helper()
	r, err := parse(data)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

// describe returns a line for each event.
func describe(t *store.Timeline) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	at := func(t time.Time) string {
		if t.IsZero() {
			return "-"
		}
		return t.Sub(base).String()
	}
	thread := func(t *store.Thread) string { return fmt.Sprintf("%d/%d/%s", t.PID, t.ID, t.Name) }
	stacks := map[*store.Stack]string{}
	var stack func(*store.Stack) string
	stack = func(s *store.Stack) string {
		if s == nil || stacks[s] != "" {
			return stacks[s]
		}
		text := strings.Join(s.Frame.Names(), "<")
		for _, l := range s.Frame.Lines {
			if l.File != "" || l.Line != 0 {
				text += fmt.Sprintf("@%s:%d:%d", l.File, l.Line, l.Column)
			}
		}
		if s.Frame.Category != "" {
			text += "#" + s.Frame.Category
		}
		stacks[s] = strings.TrimPrefix(stack(s.Caller)+";"+text, ";")
		return stacks[s]
	}
	for _, s := range t.Samples {
		add("sample %s %s %s%v=%v [%s]", at(s.Time), thread(s.Thread), s.Sampling.Kind, s.Sampling.Types, s.Values, stack(s.Stack))
	}
	for _, m := range t.Markers {
		add("marker %s %s %v %s %q #%s %s%v [%s]", at(m.Start), at(m.End), m.Phase, thread(m.Thread), m.Name, m.Category, m.Type.Name(), m.Attrs, stack(m.Stack))
	}
	for _, v := range t.Counters {
		add("counter %s %v %v %d", at(v.Time), *v.Counter, v.Value, v.Changes)
	}
	for _, p := range t.Pauses {
		add("pause %s %s %s", at(p.Start), at(p.End), p.Reason)
	}
	for _, o := range t.Overheads {
		add("overhead %s %d %v %v", at(o.Time), o.PID, o.Interval, []time.Duration{o.Locking, o.Cleaning, o.Counters, o.Threads})
	}
	return lines
}

func sameLines(tb testing.TB, got, want []string) {
	tb.Helper()
	if len(got) != len(want) {
		tb.Errorf("got %d events, want %d", len(got), len(want))
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			tb.Fatalf("event %d:\n got %s\nwant %s", i, got[i], want[i])
		}
	}
}

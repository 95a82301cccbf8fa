// Package formattest helps to test the readers of formats.
package formattest

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// Start is when every recording begins.
var Start = time.UnixMilli(1700000000000)

// A Format is a reader under test.
type Format struct {
	Recognise func([]byte) bool
	Parse     func([]byte, formats.Source) (formats.Content, error)
}

// Read returns the content of a file, which must be recognised, and fit for the store.
func (f Format) Read(tb testing.TB, file string) formats.Content {
	tb.Helper()
	if !f.Recognise([]byte(file)) {
		tb.Fatalf("not recognised: %.200q", file)
	}
	c, err := f.Parse([]byte(file), formats.Source{Time: Start})
	if err == nil {
		err = c.Timeline.Check()
	}
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

// Gives checks the events of a file, and then its warnings.
func (f Format) Gives(tb testing.TB, file string, want ...string) {
	tb.Helper()
	c := f.Read(tb, file)
	SameLines(tb, append(Describe(&c.Timeline), c.Warnings...), want)
}

// Refuses checks a file's error, and that the way to it took memory in proportion to the file.
func (f Format) Refuses(tb testing.TB, file, want string) {
	tb.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := f.Parse([]byte(file), formats.Source{Time: Start})
	runtime.ReadMemStats(&after)
	if err == nil || !strings.Contains(err.Error(), want) {
		tb.Errorf("%.200q: got %v, want %q", file, err, want)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(32<<20+16*len(file)) {
		tb.Errorf("%.200q: it took %d bytes to refuse %d", file, used, len(file))
	}
}

// Numbered returns a text n times over, with the numbers from 0 in place of its #.
func Numbered(n int, text string) string {
	before, after, _ := strings.Cut(text, "#")
	all := make([]byte, 0, n*(len(text)+6))
	for i := range n {
		all = append(strconv.AppendInt(append(all, before...), int64(i), 10), after...)
	}
	return string(all)
}

// Large skips a test of a large input under -short, since the race detector has nothing to find in it.
func Large(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("its input is large")
	}
}

// Fuzz checks that no file causes a panic, or gives a stack that has no end or lacks a frame.
func (f Format) Fuzz(fuzzer *testing.F, seeds ...string) {
	for _, seed := range seeds {
		fuzzer.Add([]byte(seed))
	}
	fuzzer.Fuzz(func(t *testing.T, data []byte) {
		f.Recognise(data)
		c, err := f.Parse(data, formats.Source{Time: Start})
		if err != nil {
			return
		}
		for _, s := range c.Timeline.Samples {
			s.Time = Start // the store's refusal of a date is a fit answer
			if err := (&store.Timeline{Samples: []store.TimedSample{s}}).Check(); err != nil || s.Sampling == nil {
				t.Fatalf("a sample is %+v: %v", s, err)
			}
		}
	})
}

// Describe returns a line for each event.
func Describe(t *store.Timeline) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	at := func(t time.Time) string {
		if t.IsZero() {
			return "-"
		}
		return t.Sub(Start).String()
	}
	thread := func(t *store.Thread) string {
		if t == nil {
			return "-"
		}
		return fmt.Sprintf("%d/%d/%s", t.PID, t.ID, t.Name)
	}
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
		var labels strings.Builder
		for _, l := range s.Labels {
			fmt.Fprintf(&labels, " %s=%s", l.Key, l.Text())
		}
		add("sample %s %s %s%v=%v [%s]%s", at(s.Time), thread(s.Thread), s.Sampling.Kind, s.Sampling.Types, s.Values, stack(s.Stack), &labels)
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

// SameLines fails at the first event that differs.
func SameLines(tb testing.TB, got, want []string) {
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

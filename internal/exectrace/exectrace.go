// Package exectrace reads stored execution traces with Go's parser.
package exectrace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/exp/trace"

	"github.com/profstore/profstore/internal/tracefile"
	"github.com/profstore/profstore/store"
)

// Join puts traces in order, and makes one of those whose generations follow each other.
func Join(traces []store.Trace) (joined []store.Trace) {
	slices.SortStableFunc(traces, func(a, b store.Trace) int { return a.Start.Compare(b.Start) })
	var next uint64 // the generation that would continue the last, or 0
	for _, t := range traces {
		var first, last uint64
		if minor, _ := tracefile.Version(t.Data); minor >= tracefile.FirstWithGenerations {
			if all, err := tracefile.Split(t.Data); err == nil && len(all) > 0 {
				first, last = all[0].Number, all[len(all)-1].Number
			}
		}
		if n := len(joined) - 1; next != 0 && first == next && continues(&joined[n], &t) {
			joined[n].End, joined[n].Data = t.End, append(joined[n].Data, t.Data[tracefile.HeaderSize:]...)
		} else {
			joined = append(joined, t)
		}
		if next = 0; last != 0 {
			next = last + 1
		}
	}
	return joined
}

// continues tells a process's next generation from one of another file that has its number by chance.
func continues(before, t *store.Trace) bool {
	return t.Session == before.Session && t.Start.Sub(before.End).Abs() < 10*time.Second && bytes.HasPrefix(t.Data, before.Data[:tracefile.HeaderSize])
}

// Read visits the events of a trace, each with its time in Unix nanoseconds. start gives the time at
// which the first generation begins, from its own reading of the wall clock, which old traces lack.
func Read(data []byte, start func(wall time.Time) time.Time, visit func(e *trace.Event, at int64) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // the parser trusts some of what it reads
			err = fmt.Errorf("%v", cause)
		}
	}()
	r, err := trace.NewReader(bytes.NewReader(data))
	var e trace.Event
	var offset int64
	for first := true; err == nil; first = false {
		if e, err = r.ReadEvent(); err != nil {
			break
		}
		if first {
			at, wall := Beginning(&e)
			offset = start(wall).UnixNano() - int64(at)
		}
		err = visit(&e, int64(e.Time())+offset)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Beginning returns when the generation that e opens began, on the trace's clock and, if it has
// that, on the wall clock.
func Beginning(e *trace.Event) (trace.Time, time.Time) {
	if e.Kind() == trace.EventSync {
		if clocks := e.Sync().ClockSnapshot; clocks != nil {
			return clocks.Trace, clocks.Wall
		}
	}
	return e.Time(), time.Time{}
}

// Frames returns the calls of a stack, root first.
func Frames(s trace.Stack) []trace.StackFrame {
	frames := slices.DeleteFunc(slices.Collect(s.Frames()), func(f trace.StackFrame) bool { return f.Func == "runtime.goexit" })
	slices.Reverse(frames)
	return frames
}

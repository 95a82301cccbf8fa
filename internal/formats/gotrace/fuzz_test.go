package gotrace_test

import (
	"bytes"
	"runtime/trace"
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/gotrace"
	"github.com/profstore/profstore/internal/tracefile"
)

func FuzzParse(f *testing.F) {
	var short bytes.Buffer
	if err := trace.Start(&short); err != nil {
		f.Skip(err)
	}
	ctx, task := trace.NewTask(f.Context(), "task")
	trace.WithRegion(ctx, "region", func() { trace.Log(ctx, "note", "hello") })
	task.End()
	trace.Stop()
	f.Add(short.Bytes())
	// Before Go 1.22: a batch, the clock's frequency, a string, a goroutine's creation and its start.
	f.Add([]byte("go 1.21 trace\x00\x00\x00" + "\x41\x00\x01" + "\x02\x40" + "\x25\x01\x01a" + "\xcd\x04\x01\x01\x00\x00" + "\x8e\x01\x01\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := gotrace.Parse(data, formats.Source{})
		if err != nil {
			return
		}
		rest := data[tracefile.HeaderSize:]
		for _, kept := range c.Timeline.Traces {
			var follows bool
			if rest, follows = bytes.CutPrefix(rest, kept.Data[tracefile.HeaderSize:]); !follows || kept.End.Before(kept.Start) {
				t.Fatalf("the trace from %v to %v is not the next part of the file", kept.Start, kept.End)
			}
		}
		if len(c.Timeline.Traces) == 0 || len(rest) > 0 && len(c.Warnings) == 0 {
			t.Errorf("%d traces are kept, and %d bytes left out with no warning", len(c.Timeline.Traces), len(rest))
		}
	})
}

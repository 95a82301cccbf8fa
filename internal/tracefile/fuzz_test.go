package tracefile_test

import (
	"bytes"
	"testing"

	"github.com/profstore/profstore/internal/tracefile"
)

func FuzzSplit(f *testing.F) {
	const (
		clock         = "\x01\x01\x00\x00\x08" + "\x32\x08\x40\x33\x01\x02\x03\x04"
		first, second = "\x01\x01\x07\x09\x02ab", "\x31\x01\x02\x07\x09\x01c"
	)
	f.Add([]byte("go 1.26 trace\x00\x00\x00" + clock + first + "\x34" + second + "\x34"))
	f.Add([]byte("go 1.22 trace\x00\x00\x00" + first + first + second))
	f.Fuzz(func(t *testing.T, trace []byte) {
		generations, err := tracefile.Split(trace)
		rest := trace[min(len(trace), tracefile.HeaderSize):]
		for _, g := range generations {
			var follows bool
			if rest, follows = bytes.CutPrefix(rest, g.Batches); !follows || len(g.Batches) == 0 {
				t.Fatalf("generation %d is not the next bytes of the trace", g.Number)
			}
			if alone, err := tracefile.Split(g.File(trace)); err != nil || len(alone) != 1 || !bytes.Equal(alone[0].Batches, g.Batches) {
				t.Fatalf("generation %d is no trace of its own: %v, %v", g.Number, alone, err)
			}
		}
		if err == nil && len(rest) > 0 {
			t.Errorf("%d bytes are left out, with no error", len(rest))
		}
	})
}

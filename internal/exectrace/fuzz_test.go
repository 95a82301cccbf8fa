package exectrace_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/exectrace"
	"github.com/profstore/profstore/internal/tracefile"
	"github.com/profstore/profstore/store"
)

// FuzzJoin leaves Read to the target of package gotrace.
func FuzzJoin(f *testing.F) {
	const header = "go 1.26 trace\x00\x00\x00"
	f.Add([]byte(header+"\x01\x01\x07\x09\x01a\x34"), []byte(header+"\x01\x02\x07\x09\x01b\x34"))
	f.Add([]byte(header+"\x01\x01\x07\x09\x01a\x34"), []byte("go 1.21 trace\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		joined := exectrace.Join([]store.Trace{{Data: bytes.Clone(first)}, {Data: bytes.Clone(second)}})
		if len(joined) == 2 && bytes.Equal(joined[0].Data, first) && bytes.Equal(joined[1].Data, second) {
			return
		}
		if len(joined) != 1 || !bytes.Equal(joined[0].Data, slices.Concat(first, second[tracefile.HeaderSize:])) {
			t.Fatalf("got %+v", joined)
		}
		if _, err := tracefile.Split(joined[0].Data); err != nil {
			t.Errorf("the joined trace is not sound: %v", err)
		}
	})
}

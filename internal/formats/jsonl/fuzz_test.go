package jsonl

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/profstore/profstore/store"
)

func FuzzRead(f *testing.F) {
	for _, lines := range []string{
		`{"record":"schema","name":"Q","fields":[{"key":"n","format":"integer"}],"extra":{}}` + "\n" +
			`{"record":"marker","time":"2020-01-01T00:00:00Z","name":"m","type":"Q","duration_ns":5,"data":{"n":1,"o":[{}]}}`,
		`{"record":"sample","thread":{"name":"t"},"stack":["main",{"function":"f"}],"values":{"cpu/nanoseconds":3},"labels":{"k":"v","n":1}}`,
		`{"record":"counter","name":"c","value":0.5}`,
		`{"record":"pause","reason":"r","time":"2020-01-01T00:00:00Z"}`,
		`{"record":"overhead"}`,
	} {
		f.Add([]byte(lines))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var first, second store.Timeline
		if Read(bytes.NewReader(input), "", &first) != nil || first.Check() != nil {
			return
		}
		var text bytes.Buffer
		if err := writeAll(&text, &first); err != nil {
			t.Fatalf("what was read cannot be written: %v", err)
		}
		if err := Read(bytes.NewReader(text.Bytes()), "", &second); err != nil || second.Len() != first.Len() {
			t.Fatalf("%d events came back as %d from %s: %v", first.Len(), second.Len(), &text, err)
		}
	})
}

func writeAll(to io.Writer, t *store.Timeline) error {
	w := NewWriter(to)
	return errors.Join(writeEach(t.Samples, w.Sample), writeEach(t.Markers, w.Marker), writeEach(t.Counters, w.Counter),
		writeEach(t.Pauses, w.Pause), writeEach(t.Overheads, w.Overhead))
}

func writeEach[T any](events []T, write func(T) error) (err error) {
	for _, e := range events {
		err = errors.Join(err, write(e))
	}
	return err
}

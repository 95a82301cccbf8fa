package meta

import (
	"bytes"
	"testing"

	"github.com/profstore/profstore/internal/wire"
)

func FuzzDecode(f *testing.F) {
	full := fullState()
	body, _ := wire.CutChecksum(full.encode())
	f.Add(body)
	f.Fuzz(func(t *testing.T, body []byte) {
		file := wire.Encoder(bytes.Clone(body))
		file.AppendChecksum()
		s, err := decode(file)
		if err != nil {
			return
		}
		if again, err := decode(s.encode()); err != nil || !bytes.Equal(again.encode(), s.encode()) {
			t.Fatalf("%+v came back as %+v, %v", s, again, err)
		}
	})
}

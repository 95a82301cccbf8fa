package gunzip

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"testing"
)

func FuzzReaderAgreesWithTheLibrary(f *testing.F) {
	const limit = 1 << 12
	for _, seed := range []string{"abc", zip("abc"), zip("a") + zip("bc"), zip(zip("a") + "\x00" + zip("b")), zip(string(make([]byte, limit+1)))} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got []byte
		r, err := NewReader(bufio.NewReader(bytes.NewReader(data)), limit)
		if err == nil {
			got, err = io.ReadAll(r)
			r.Release()
		}
		if err == nil && Gzipped(data) && (len(got) > limit || Gzipped(got)) {
			t.Fatalf("got %d bytes: %.20q", len(got), got)
		}
		if want, sound := gunzipAll(data, limit); sound && (err != nil || !bytes.Equal(got, want)) {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	})
}

// gunzipAll is stricter than Reader, since it allows no padding.
func gunzipAll(data []byte, limit int) (_ []byte, sound bool) {
	for layers := 0; Gzipped(data); layers++ {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(r, int64(limit)+1))
		}
		if err != nil || len(data) > limit || layers == maxLayers {
			return nil, false
		}
	}
	return data, true
}

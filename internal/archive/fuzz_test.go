package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/profstore/profstore/store"
)

func zipOf(files ...file) ([]byte, error) {
	var out bytes.Buffer
	entries := zip.NewWriter(&out)
	for _, f := range files {
		entry, err := entries.CreateHeader(&zip.FileHeader{Name: f.key})
		if err == nil {
			_, err = io.Copy(entry, bytes.NewReader(f.data))
		}
		if err != nil {
			return nil, err
		}
	}
	err := entries.Close()
	return out.Bytes(), err
}

// FuzzJournal takes its first input both for the whole file and for the progress inside a sound zip.
func FuzzJournal(f *testing.F) {
	const name, text = "samples/day=2026-03-01/a" + fileSuffix, `{"version":1,"batches":2,"newest":3,"owed":[{"first":1,"last":1}],"forgotten":{"id":1},` +
		`"sessions":[{"id":2,"created":"2026-03-01T00:00:00Z","through":["7","0","0","0","0"],"open":[{"track":1,"time":2}],"status":"live"}]}`
	whole, err := zipOf(file{progressName, []byte(text)}, file{name, []byte("rows")})
	if err := errors.Join(err, (&journal{}).decode(whole)); err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(text), name)
	f.Add(whole, name)
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		wrapped, _ := zipOf(file{progressName, data}, file{name, []byte("rows")})
		for _, stored := range [][]byte{data, wrapped} {
			var j, again journal
			if j.decode(stored) != nil {
				continue
			}
			for _, pending := range j.pending {
				if !filepath.IsLocal(pending.key) {
					t.Errorf("%q is outside the archive", pending.key)
				}
			}
			held := []store.SessionInfo{{ID: 2}, {ID: 9}}
			j.progress.cursors(held)
			j.progress.advance(held)
			j.progress.settle(2)
			next, err := j.encode(j.pending)
			if err := errors.Join(err, again.decode(next)); err != nil || len(again.pending) != len(j.pending) || len(again.progress.Sessions) != len(j.progress.Sessions) {
				t.Errorf("%+v came back as %+v, %v", j, again, err)
			}
		}
	})
}

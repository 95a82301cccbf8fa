package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/wire"
)

func FuzzEntry(f *testing.F) {
	body, _ := wire.CutChecksum(entry(1).encode())
	f.Add(body)
	f.Fuzz(func(t *testing.T, body []byte) {
		value := wire.Encoder(bytes.Clone(body))
		value.AppendChecksum()
		c := decode(value)
		if c == nil {
			return
		}
		if again := decode(c.encode()); again == nil || !again.Equal(c) {
			t.Fatalf("%+v came back as %+v", c, again)
		}
		for _, s := range c.Sessions {
			if len(s.Series) > 0 && int(slices.Max(s.Series)) >= len(c.Series) {
				t.Fatalf("a session has the series %v of %d", s.Series, len(c.Series))
			}
		}
	})
}

// FuzzFile writes a patch over a page of a sound file.
func FuzzFile(f *testing.F) {
	const last = 60
	x := At(filepath.Join(f.TempDir(), "index.db"))
	if err := x.Update(entries(1, last), none, 1<<20); err != nil {
		f.Fatal(err)
	}
	sound, err := os.ReadFile(x.path)
	if err != nil {
		f.Fatal(err)
	}
	pages := len(bytes.TrimRight(sound, "\x00"))/os.Getpagesize() + 1
	for page := range pages { // on the list of free pages, this claims 2^40 of them
		f.Add(uint8(page), uint8(10), binary.NativeEndian.AppendUint64([]byte{0xFF, 0xFF, 0, 0, 0, 0}, 1<<40))
	}
	f.Fuzz(func(t *testing.T, page, offset uint8, patch []byte) {
		b := slices.Clone(sound)
		copy(b[int(page)%pages*os.Getpagesize()+int(offset):], patch)
		check(t, errors.Join(x.Remove(), os.WriteFile(x.path, b, 0o600)))
		got, loadErr := x.Load(every)
		for n, c := range got {
			if !c.Equal(entry(n)) {
				t.Fatalf("chunk %d has the false entry %+v", n, c)
			}
		}
		// A writer starts afresh after either error.
		for _, err := range []error{loadErr, x.Update(entries(last+1, last+1), none, 1<<20)} {
			if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrFull) {
				t.Error(err)
			}
		}
	})
}

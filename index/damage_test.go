package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"
)

func TestGarbledFileGivesNoPanicAndNoFalseEntry(t *testing.T) {
	const last = 60
	x, random := filled(t, last), rand.New(rand.NewPCG(1, 2))
	sound, err := os.ReadFile(x.path)
	check(t, err)
	pageSize := os.Getpagesize()
	used := len(bytes.TrimRight(sound, "\x00"))
	page := func(b []byte) []byte { return b[random.IntN(used)/pageSize*pageSize:][:pageSize] }
	var noticed int
	for round := range 300 {
		b := slices.Clone(sound)
		switch round % 6 {
		case 0:
			b[random.IntN(used)] ^= 1 << random.IntN(8)
		case 1:
			page(b)[random.IntN(64)] ^= 1 << random.IntN(8) // in a page's header or first elements
		case 2:
			clear(page(b))
		case 3:
			copy(page(b), page(b))
		case 4:
			_, _ = rand.NewChaCha8([32]byte{byte(round)}).Read(page(b))
		case 5:
			b = b[:random.IntN(used)]
		}
		check(t, x.Remove())
		check(t, os.WriteFile(x.path, b, 0o600))

		got, loadErr := x.Load(every)
		for n, c := range got {
			if n > last || !reflect.DeepEqual(c, entry(n)) {
				t.Fatalf("round %d: chunk %d has the false entry %+v", round, n, c)
			}
		}
		if len(got) < last {
			noticed++
		}
		// Damage must be named, since that is what has the file replaced.
		for _, err := range []error{loadErr, x.Update(entries(last+1, last+1), func(n ChunkNumber) bool { return n%7 == 0 }, 1<<20)} {
			if err != nil && !errors.Is(err, ErrDamaged) {
				t.Errorf("round %d: %v", round, err)
			}
		}
	}
	if noticed < 100 {
		t.Errorf("only %d rounds lost an entry", noticed)
	}
}

func TestPageThatIsItsOwnChildIsDamage(t *testing.T) {
	x := filled(t, 60)
	b, err := os.ReadFile(x.path)
	check(t, err)
	for page := range slices.Chunk(b, os.Getpagesize()) {
		if binary.NativeEndian.Uint16(page[8:]) == 1 { // a branch
			copy(page[24:32], page[:8])
		}
	}
	check(t, os.WriteFile(x.path, b, 0o600))
	if _, err := x.Load(every); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

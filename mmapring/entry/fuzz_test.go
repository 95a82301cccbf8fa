package entry_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/profstore/profstore/mmapring/entry"
)

func FuzzDecode(f *testing.F) {
	for seed := range uint64(4) {
		stored, _ := drawings.Append(nil, randomDrawing(rand.New(rand.NewPCG(seed, 0))))
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		d, err := drawings.Decode(stored)
		if errors.Is(err, entry.ErrMalformed) {
			return
		}
		check(t, err)
		// Bytes are compared, since a NaN equals nothing.
		first, err := drawings.Append(nil, d)
		check(t, err)
		again, err := drawings.Decode(first)
		check(t, err)
		if second, _ := drawings.Append(nil, again); !bytes.Equal(first, second) || len(first) > len(stored) {
			t.Errorf("%+v came back as %+v", d, again)
		}
	})
}

package tally

import (
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/wire"
)

func FuzzDecode(f *testing.F) {
	const defined = 20
	table := tableOf(defined)
	f.Add([]byte{2, 1, 1, 0, 3, 2, 10, 12, 0}, uint8(1))
	f.Fuzz(func(t *testing.T, input []byte, width uint8) {
		d := wire.NewDecoder(input)
		rows := Decode(&d, 1+int(width%64), table)
		if d.Err() != nil {
			return
		}
		for i, key := range rows.Keys {
			if key.Stack > defined || key.Labels > defined || i > 0 && rows.Keys[i-1].compare(key) >= 0 {
				t.Fatalf("the keys %v are undefined, repeated or out of order", rows.Keys)
			}
		}
		if again := rows.Minus(rows); slices.ContainsFunc(again.values, func(v int64) bool { return v != 0 }) {
			t.Fatalf("%v less itself is %v", rows, again)
		}
	})
}

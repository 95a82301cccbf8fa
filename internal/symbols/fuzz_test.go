package symbols

import (
	"math/rand/v2"
	"testing"

	"github.com/profstore/profstore/internal/wire"
)

func FuzzExtend(f *testing.F) {
	var writer Table
	random := rand.New(rand.NewPCG(1, 2))
	grow(&writer, random, 2)
	first := flush(&writer)
	grow(&writer, random, 2)
	// Unpacked, since few changes to compressed bytes get past the decompressor.
	second := flush(&writer)
	d := wire.NewDecoder(second[1:])
	d.Unpack()
	f.Add(append([]byte{second[0], 0}, d.Rest()...))
	f.Fuzz(func(t *testing.T, definitions []byte) {
		var table Table
		if err := extend(&table, first); err != nil {
			t.Fatal(err)
		}
		before := contents(&table)
		if err := extend(&table, definitions); err != nil && contents(&table) != before {
			t.Fatalf("the table has changed in spite of %v", err)
		}
		translator := Copier(&table, &Table{})
		for id := range min(table.Stacks.Len(), 100) {
			spellStack(&table, StackID(id+1))
			translator.Stack(StackID(id + 1))
		}
		for id := range min(table.Labels.Len(), 100) {
			spellLabels(&table, LabelsID(id+1))
			translator.Labels(LabelsID(id + 1))
		}
	})
}

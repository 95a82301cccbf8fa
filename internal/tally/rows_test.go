package tally

import (
	"errors"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/wire"
)

const (
	width   = 3
	highest = 4 // of the IDs in a key
)

type model map[Key][width]int64

func modelOf(t *testing.T, r Rows) model {
	t.Helper()
	m := model{}
	for i, key := range r.Keys {
		m[key] = [width]int64(r.Row(i))
	}
	if len(m) != len(r.Keys) || !slices.IsSortedFunc(r.Keys, Key.compare) {
		t.Fatalf("the keys %v are not distinct and ascending", r.Keys)
	}
	return m
}

func (m model) withoutZeros() model {
	m = maps.Clone(m)
	maps.DeleteFunc(m, func(_ Key, row [width]int64) bool { return row == [width]int64{} })
	return m
}

func randomKey(random *rand.Rand) Key {
	return Key{symbols.StackID(random.IntN(highest + 1)), symbols.LabelsID(random.IntN(highest + 1))}
}

func randomValue(random *rand.Rand) int64 {
	if edges := []int64{0, 0, 0, 1, -1, math.MinInt64, math.MaxInt64}; random.IntN(2) == 0 {
		return edges[random.IntN(len(edges))]
	}
	return int64(random.Uint64()) >> random.IntN(64)
}

func randomRows(t *testing.T, random *rand.Rand) Rows {
	t.Helper()
	m := model{}
	for range random.IntN(20) {
		var row [width]int64
		if random.IntN(4) > 0 {
			row = [width]int64{randomValue(random), 10_000_000 * random.Int64N(3), math.MinInt64 * random.Int64N(2)}
		}
		m[randomKey(random)] = row
	}
	keys := slices.Collect(maps.Keys(m))
	r, err := Collect(width, keys, func(i int) []int64 { row := m[keys[i]]; return row[:] })
	if err != nil || !maps.Equal(modelOf(t, r), m) {
		t.Fatalf("collected %v as %v, %v", m, r, err)
	}
	return r
}

// tableOf returns a table with n stacks and n label sets.
func tableOf(n int) *symbols.Table {
	table := new(symbols.Table)
	for i := range n {
		table.Stacks.Intern(symbols.Stack{Caller: symbols.StackID(i)})
		table.Labels.Intern(symbols.Labels{Rest: symbols.LabelsID(i)})
	}
	return table
}

func TestCollectAddsRepeatsOrSaysItCannot(t *testing.T) {
	keys := []Key{{Stack: 2}, {Stack: 1}, {Stack: 2}}
	values := [][]int64{{1, 2, 3}, {4, 5, 6}, {10, -20, 30}}
	r, err := Collect(width, keys, func(i int) []int64 { return values[i] })
	if want := (model{{Stack: 1}: {4, 5, 6}, {Stack: 2}: {11, -18, 33}}); err != nil || !maps.Equal(modelOf(t, r), want) {
		t.Errorf("got %v, %v", r, err)
	}
	values[2][0] = math.MaxInt64
	if _, err := Collect(width, keys, func(i int) []int64 { return values[i] }); !errors.Is(err, ErrOverflow) {
		t.Errorf("got %v", err)
	}
}

func TestAddAgreesWithBigIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		a, b := randomValue(random), randomValue(random)
		want, sum := new(big.Int).Add(big.NewInt(a), big.NewInt(b)), a
		err := Add(&sum, b)
		if want.IsInt64() && (err != nil || sum != want.Int64()) || !want.IsInt64() && (!errors.Is(err, ErrOverflow) || sum != a) {
			t.Fatalf("%d + %d gave %d, %v", a, b, sum, err)
		}
	}
}

func TestPlusUndoesMinus(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		before, after := randomRows(t, random), randomRows(t, random)
		got := modelOf(t, before.Plus(after.Minus(before)))
		if !maps.Equal(got.withoutZeros(), modelOf(t, after).withoutZeros()) {
			t.Fatalf("from %v to %v gave %v", before, after, got)
		}
		if unchanged := after.Minus(after); len(unchanged.Keys) > 0 {
			t.Fatalf("no change is stored as %v", unchanged)
		}
	}
}

func TestOnlyKeepsTheMarkedColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		r, want := randomRows(t, random), model{}
		for key, row := range modelOf(t, r) {
			want[key] = [width]int64{1: row[1]}
		}
		if got := r.Only([]bool{false, true, false}); !maps.Equal(modelOf(t, got), want.withoutZeros()) || got.HasNegative() {
			t.Fatalf("%v gave %v", r, got)
		}
	}
}

func TestEncodedRowsComeBack(t *testing.T) {
	random, table := rand.New(rand.NewPCG(7, 8)), tableOf(highest)
	for range 2000 {
		want := randomRows(t, random)
		var e wire.Encoder
		want.Encode(&e)
		d := wire.NewDecoder(e)
		if got := Decode(&d, width, table); d.Err() != nil || d.Len() > 0 || !maps.Equal(modelOf(t, got), modelOf(t, want)) {
			t.Fatalf("%v came back as %v, %v", want, got, d.Err())
		}
		d = wire.NewDecoder(e[:random.IntN(len(e))])
		if Decode(&d, width, table); d.Err() == nil {
			t.Fatalf("part of %v was taken for the whole", want)
		}
	}
}

func TestRowsWithUndefinedSymbolsAreRefused(t *testing.T) {
	for _, key := range []Key{{Stack: highest + 1}, {Labels: highest + 1}, {Stack: math.MaxUint32}} {
		var e wire.Encoder
		Rows{Keys: []Key{{}, key}}.Encode(&e)
		d := wire.NewDecoder(e)
		if Decode(&d, 0, tableOf(highest)); !errors.Is(d.Err(), wire.ErrMalformed) {
			t.Errorf("%v gave %v", key, d.Err())
		}
	}
}

package tally

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestWideAgreesWithBigIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var overflows int
	for range 20000 {
		var w Wide
		exact := new(big.Int)
		// Weights are durations, which together stay within 64 bits.
		for range random.IntN(5) {
			value, weight := randomValue(random), random.Uint64()>>(2+random.IntN(62))
			w.AddProduct(value, weight)
			exact.Add(exact, new(big.Int).Mul(big.NewInt(value), new(big.Int).SetUint64(weight)))
		}
		divisor := max(1, random.Uint64()>>random.IntN(64))
		// FloatString rounds half away from zero too.
		want, _ := new(big.Int).SetString(new(big.Rat).SetFrac(exact, new(big.Int).SetUint64(divisor)).FloatString(0), 10)
		got, err := w.Over(divisor)
		if !want.IsInt64() && errors.Is(err, ErrOverflow) {
			overflows++
		} else if err != nil || want.Cmp(big.NewInt(got)) != 0 {
			t.Fatalf("%v / %d gave %d, %v; want %v", exact, divisor, got, err, want)
		}
	}
	if overflows == 0 {
		t.Error("no case overflowed")
	}
}

func TestSumsAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	swap := func(k Key) Key { return Key{Stack: highest - k.Stack, Labels: k.Labels} }
	for range 200 {
		total, other, want := NewSums(width), NewSums(width), model{}
		for range random.IntN(100) {
			key, column, value := randomKey(random), random.IntN(width), random.Int64N(2000)-1000
			if random.IntN(2) == 0 {
				total.For(key)[column].AddProduct(value, 1)
			} else {
				other.For(swap(key))[column].AddProduct(value, 1)
			}
			row := want[key]
			row[column] += value
			want[key] = row
		}
		total.Absorb(other, swap)
		if len(total.Keys) != len(want) {
			t.Fatalf("got keys %v, want those of %v", total.Keys, want)
		}
		for i, key := range total.Keys {
			for column, sum := range total.Row(i) {
				if got, err := sum.Over(1); got != want[key][column] || err != nil {
					t.Fatalf("%v has %d in column %d, want %v", key, got, column, want[key])
				}
			}
		}
	}
}

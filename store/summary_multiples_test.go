package store_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/profstore/profstore/store"
)

func TestTypesThatAreAllButMultiplesOfEachOtherStayExactInSummaries(t *testing.T) {
	// Each is worked out from the one before it.
	columns := []func(before int64, day, row int) int64{
		func(before int64, _, _ int) int64 { return before },
		func(before int64, _, _ int) int64 { return before * 1e7 },
		func(before int64, day, _ int) int64 { return before * int64(2+day%3) },
		func(before int64, day, row int) int64 { return before*3 + int64(day/11*(row/19)) },
		func(before int64, _, _ int) int64 { return -before },
		func(int64, int, int) int64 { return 0 },
		func(_ int64, _, row int) int64 { return int64(row) },
	}
	var types []store.ValueType
	for i := range columns {
		types = append(types, store.ValueType{Name: fmt.Sprint("type", i), Unit: "count"})
	}
	st, r := newStore(t, 64<<20), seeded(1)
	for number := range 12 {
		s := start(t, st, imported("api"))
		for minute := range 64 {
			p := &store.Profile{Kind: store.CPU, Time: at(number*day + minute*600), Types: types}
			for row := range 20 {
				sample, value := store.Sample{Stack: stackOf(randomPath(r))}, r.Int64N(50)
				for _, next := range columns {
					value = next(value, number, row)
					sample.Values = append(sample.Values, value)
				}
				p.Samples = append(p.Samples, sample)
			}
			write(t, s, p)
		}
		check(t, s.Close())
	}
	want := map[string]figures{}
	for _, typ := range types {
		want[typ.Name] = functionFigures(t, viewOf(t, st), store.Query{Type: typ.Name})
	}
	check(t, errors.Join(st.Summarise(), st.EvictAll()))
	for _, budget := range []int64{64 << 20, smallestBudget} {
		check(t, errorOf(st.SetLimits(store.Limits{MaxBytes: budget})))
		for _, typ := range types {
			q := summarised
			q.Type = typ.Name
			wantFigures(t, fmt.Sprint(typ.Name, " in ", budget), functionFigures(t, viewOf(t, st), q), want[typ.Name], 0)
		}
	}
}

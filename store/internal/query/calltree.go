package query

import (
	"context"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query/calltree"
	"github.com/profstore/profstore/store/model"
)

// CallTree answers [store.Store.CallTree].
func CallTree(ctx context.Context, cat *catalog.Catalog, q model.Query) (*model.CallTree, error) {
	sum, err := addUp(ctx, cat, q, defaultTypeOnly)
	if err != nil {
		return nil, err
	}
	b := calltree.NewBuilder(sum.table)
	b.Kind, b.Type = sum.layout.Kind, sum.layout.Types[0]
	magnitudes := int64(-1)
	for row, key := range sum.sums.Keys {
		v, err := sum.value(row, 0)
		if err == nil { // they are summed below zero, where even the most negative value has a magnitude
			err = tally.Add(&magnitudes, min(v, -v))
		}
		if err != nil {
			return nil, err
		}
		b.Add(key.Stack, v)
	}
	if b.LayOut(); sum.functions != nil {
		if b.Functions, err = sum.functions.appendTo(nil, sum.divisor(0)); err != nil {
			return nil, err
		}
	}
	return &b.CallTree, sum.damage.Err()
}

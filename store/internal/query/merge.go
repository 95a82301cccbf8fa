package query

import (
	"context"

	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// Merge answers [store.Store.Merge].
func Merge(ctx context.Context, cat *catalog.Catalog, q model.Query) (*model.Profile, error) {
	sum, err := addUp(ctx, cat, q, wholeProfile)
	if err != nil {
		return nil, err
	}
	p := &sum.head
	p.Kind, p.Types, p.DefaultType = sum.layout.Kind, sum.layout.Types, sum.layout.DefaultType
	names := record.NewResolver(sum.table)
	for _, loaded := range sum.mappings {
		if mapping := names.Mapping(loaded.ID, loaded.Start); mapping != nil {
			p.Mappings = append(p.Mappings, mapping)
		}
	}
	width := len(p.Types)
	values := make([]int64, width*len(sum.sums.Keys))
	p.Samples = make([]model.Sample, len(sum.sums.Keys))
	for i, key := range sum.sums.Keys {
		p.Samples[i] = model.Sample{Stack: names.Stack(key.Stack), Labels: names.LabelSet(key.Labels), Values: values[i*width:][:width:width]}
		for column := range width {
			if p.Samples[i].Values[column], err = sum.value(i, column); err != nil {
				return nil, err
			}
		}
	}
	return p, sum.damage.Err()
}

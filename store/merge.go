package store

import "context"

// Merge combines the profiles and timestamped samples that q selects into one profile,
// as each type's [Mode] says.
//
// With neither Kind nor Type, it takes CPU before wall time, and that before heap. With
// no Type, the result has every type that the profiles share. Units are converted to
// the finest among them. It fails with ErrAmbiguous, and lists the choices, rather than
// add values that differ in kind or unit, and with ErrNoData if nothing is selected.
func (st *Store) Merge(ctx context.Context, q Query) (*Profile, error) {
	sum, err := st.sum(ctx, q, wholeProfile)
	if err != nil {
		return nil, err
	}
	p := &sum.head
	p.Kind, p.Types, p.DefaultType = sum.layout.kind, sum.layout.types, sum.layout.defaultType
	names := newResolver(sum.table)
	for _, loaded := range sum.mappings {
		if mapping := names.mapping(loaded.id, loaded.start); mapping != nil {
			p.Mappings = append(p.Mappings, mapping)
		}
	}
	width := len(p.Types)
	values := make([]int64, width*len(sum.sums.Keys))
	p.Samples = make([]Sample, len(sum.sums.Keys))
	for i, key := range sum.sums.Keys {
		p.Samples[i] = Sample{Stack: names.stack(key.Stack), Labels: names.labelSet(key.Labels), Values: values[i*width:][:width:width]}
		for column := range width {
			if p.Samples[i].Values[column], err = sum.value(i, column); err != nil {
				return nil, err
			}
		}
	}
	return p, sum.damage.err()
}

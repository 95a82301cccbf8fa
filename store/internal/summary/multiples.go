package summary

import (
	"bytes"
	"math/bits"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/model"
)

// A count of samples and their CPU time differ only by a factor. So a column that is a multiple of
// the one before it is not worked out again.

// times returns c with each value multiplied. It reports false if factor is 0, or too large.
func (c Column) times(factor uint64) (Column, bool) {
	high, scale := bits.Mul64(c.Scale, factor)
	return Column{Scale: scale, Total: c.Total, functions: c.functions, paths: c.paths, labels: c.labels}, high == 0 && factor != 0
}

// mayBeMultiple leaves out snapshots, which are rounded by their own size.
func (s *Sum) mayBeMultiple(column int) bool {
	return column > 0 && s.Series.Types[column].Mode != model.Snapshot && s.Series.Types[column-1].Mode != model.Snapshot
}

// factorOf returns what gives a column from the one before it in every row, or 0.
func (s *sumBuilder) factorOf(column int) (factor uint64) {
	if !s.mayBeMultiple(column) {
		return 0
	}
	for at := column; at < len(s.values); at += len(s.Columns) {
		before, err := s.values[at-1].Over(1)
		if value, _ := s.values[at].Over(1); factor == 0 && before != 0 {
			factor = uint64(max(value/before, 1))
		}
		var product tally.Wide
		if product.AddProduct(before, factor); err != nil || product != s.values[at] {
			return 0
		}
	}
	return factor
}

// factorOf returns what gives a column from the one before it in every one of the sums, or 0.
func (w *Workspace) factorOf(sums []*Sum, column int) uint64 {
	if !sums[0].mayBeMultiple(column) {
		return 0
	}
	factor := sums[0].Columns[column].Scale / sums[0].Columns[column-1].Scale
	for _, s := range sums {
		c := &s.Columns[column]
		want, ok := s.Columns[column-1].times(factor)
		if !ok || c.Scale != want.Scale || c.Total != want.Total ||
			!w.equal(&c.functions, &want.functions) || !w.equal(&c.paths, &want.paths) || !w.equal(&c.labels, &want.labels) {
			return 0
		}
	}
	return factor
}

func (w *Workspace) equal(a, b *blob) bool {
	first, second := w.open(a), w.open(b)
	return bytes.Equal(first.Raw(first.Len()), second.Raw(second.Len()))
}

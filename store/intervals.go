package store

import (
	"context"
	"iter"

	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query"
)

// LongestMarkers returns the n longest of the markers that q selects and accept takes, or all of them
// for 0, longest first. Only markers with both a Start and an End count. It reads little more than
// those, unless accept refuses most long ones.
func (r *questions) LongestMarkers(ctx context.Context, q Query, n int, accept func(*Marker) bool) ([]Marker, error) {
	return ask(ctx, r, q, func(ctx context.Context, cat *catalog.Catalog, q Query) ([]Marker, error) {
		return query.LongestMarkers(ctx, cat, q, max(n, 0), accept)
	})
}

// UnpairedMarkers is Markers, less the instants, the whole intervals, and most starts and ends that
// name each other. What is left is enough to find the intervals that never ended, and the length of
// those whose end has no Start. A window selects whole sessions.
func (r *questions) UnpairedMarkers(ctx context.Context, q Query) iter.Seq2[Marker, error] {
	return stream(ctx, r, q, query.UnpairedMarkers)
}

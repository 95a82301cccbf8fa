package analysis

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/store"
)

// Estimated returns how much of the total of s is CPU time that the kernel counted and no sample saw.
// Where the recorder sampled everything, that takes only a look at the index.
func (s Source) Estimated(ctx context.Context, m Measure) (int64, error) {
	if m.Kind != store.CPU || m.Type != "cpu" {
		return 0, nil
	}
	s.Query.Kind, s.Query.Type = m.Kind, store.ValueType{Name: m.Type, Unit: m.Unit}.String()
	s, err := s.WithLastResolved(ctx)
	if err != nil {
		return 0, err
	}
	if s.UsesSummaries() {
		s = s.ForTotals()
	}
	s.Query.Labels = append(slices.Clip(s.Query.Labels), store.LabelIs(conventions.CPUTimeLabel, conventions.Estimated))
	part, err := s.View.CallTree(ctx, s.Query)
	if part == nil {
		if errors.Is(err, store.ErrNoData) {
			err = nil
		}
		return 0, err
	}
	s.Filter.PruneTree(part)
	return part.Total, nil
}

// SampledShare says how much of the total was sampled, or nothing if that is at least 95%.
func (t *Top) SampledShare() string {
	if t.Estimated == 0 || t.Estimated <= t.Total/20 {
		return ""
	}
	return fmt.Sprintf("only %.0f%% of this CPU time was sampled, and the rest is estimated from the kernel's count", 100*float64(t.Total-t.Estimated)/float64(t.Total))
}

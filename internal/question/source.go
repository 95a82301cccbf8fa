package question

import (
	"context"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A Source is the selected data, with the words that selected it. The base of a diff builds on those.
type Source struct {
	analysis.Source
	// Store is needed only to follow new events, which a view never has.
	Store *store.Store

	spec selection.Spec // as it was typed
	now  time.Time      // what its ages count back from
}

// NewSource parses a selection, and leaves the View to the caller. Its errors are of the
// type selection.Error.
func NewSource(spec selection.Spec, now time.Time) (s Source, err error) {
	s = Source{spec: spec, now: now}
	if s.Query, err = spec.Query(now); err == nil {
		s.Filter, err = callpath.NewFilter(spec.Focus, spec.Ignore)
	}
	if err != nil {
		return s, selection.Errorf("%w", err)
	}
	return s, nil
}

// Spec returns the selection as it was typed.
func (s Source) Spec() selection.Spec { return s.spec }

// Info describes the store, and the selected sessions in it.
func Info(ctx context.Context, src Source) (*analysis.Info, error) {
	return analysis.NewInfo(ctx, src.Source)
}

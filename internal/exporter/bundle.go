package exporter

import (
	"context"
	"errors"
	"io"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

func prepareBundle(ctx context.Context, r Request) (Writer, error) {
	if r.Redact {
		return nil, selection.Errorf("redact does not apply to a bundle, which holds whole sessions; choose firefox or jsonl")
	}
	if r.Summaries {
		return nil, selection.Errorf("a bundle cannot hold summaries; `profstore backup` copies them")
	}
	sessions, err := analysis.Collect(r.View.Sessions(ctx, r.Query))
	if analysis.Failed(err) {
		return nil, err
	} else if len(sessions) == 0 {
		return nil, errors.Join(store.ErrNoData, err)
	}
	for _, s := range sessions {
		if s.Truncated {
			r.Warnf("the start of session %v is evicted, and the bundle lacks it", s.ID)
		}
		if s.Status == store.Live {
			r.Warnf("session %v is live; the bundle has what it holds now, as a closed session", s.ID)
		}
	}
	return func(w io.Writer) error { return r.View.WriteBundle(ctx, w, r.Query) }, nil
}

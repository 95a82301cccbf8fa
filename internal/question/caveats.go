package question

import (
	"context"
	"errors"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// WarnOfCaveats tells src what a reader must know to trust a total that was read from it, and returns
// how much of that total is estimated. m is the zero Measure if nothing was selected. read is the error
// that came with the total, and is returned unless a worse one is met.
func WarnOfCaveats(ctx context.Context, src analysis.Source, m analysis.Measure, total int64, read error) (estimated int64, err error) {
	if analysis.Failed(read) && !errors.Is(read, store.ErrNoData) {
		return 0, read
	}
	if err := warnOfEdges(ctx, src, m); err != nil {
		return 0, err
	}
	if estimated, err = src.Estimated(ctx, m); analysis.Failed(err) {
		return 0, err
	}
	if share := (&analysis.Top{Total: total, Estimated: estimated}).SampledShare(); share != "" {
		src.Warnf("%s", share)
	}
	return estimated, read
}

func warnOfEdges(ctx context.Context, src analysis.Source, m analysis.Measure) error {
	edges, err := src.Edges(ctx, m)
	if err != nil {
		return err
	}
	const unsplit = "profiles are never split"
	window := term.Duration(edges.Window)
	if edges.Extra > 0 {
		src.Warnf("%s, so this has work from up to %s after the window of %s", unsplit, term.Duration(edges.Extra), window)
	}
	if edges.Missing > 0 {
		src.Warnf("%s, so this lacks up to %s of the window of %s, which is in a profile that began before it", unsplit, term.Duration(edges.Missing), window)
	}
	if edges.EarlierGrowth {
		src.Warnf("%s counts from the profile before, so this has growth from well before the window of %s", m.Type, window)
	}
	return nil
}

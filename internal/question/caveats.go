package question

import (
	"cmp"
	"context"
	"errors"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// Caveats are what an answer's JSON says of how far it can be trusted.
type Caveats struct {
	Estimated int64 // the part of the total that was not sampled
	Basis     analysis.Basis
}

// WarnOfCaveats tells src what a reader must know to trust a total that was read from it. m is the zero
// Measure if nothing was selected. read is the error that came with the total, and is returned unless a
// worse one is met.
func WarnOfCaveats(ctx context.Context, src analysis.Source, m analysis.Measure, total int64, read error) (c Caveats, err error) {
	if analysis.Failed(read) && !errors.Is(read, store.ErrNoData) {
		return c, read
	}
	if c.Basis, err = WarnOfBasis(ctx, src, store.OfProfiles); err == nil {
		c.Estimated, err = warnOfSampling(ctx, src, m, total)
	}
	return c, cmp.Or(err, read)
}

// warnOfSampling tells of profiles that fit the window badly, and of CPU time that was not sampled.
func warnOfSampling(ctx context.Context, src analysis.Source, m analysis.Measure, total int64) (estimated int64, err error) {
	if err := warnOfEdges(ctx, src, m); err != nil || total == 0 {
		return 0, err
	}
	if estimated, err = src.Estimated(ctx, m); analysis.Failed(err) {
		return 0, err
	}
	if share := (&analysis.Top{Total: total, Estimated: estimated}).SampledShare(); share != "" {
		src.Warnf("%s", share)
	}
	return estimated, nil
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

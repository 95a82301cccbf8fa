package exporter

import (
	"context"
	"io"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/formats/folded"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/render/svg"
	"github.com/profstore/profstore/store"
)

// writerOf returns the Writer of an answer, if there is one.
func writerOf[T any](write func(io.Writer, *T) error, answer *T) Writer {
	if answer == nil {
		return nil
	}
	return func(w io.Writer) error { return write(w, answer) }
}

// pprofWriter has a partial profile say so itself, since pprof shows comments and not headers.
func pprofWriter(p *store.Profile, err error) (Writer, error) {
	if p != nil && err != nil {
		p.Comments = append(p.Comments, "profstore: this profile is partial, because the store is damaged")
	}
	return writerOf(pprof.Write, p), err
}

func preparePprof(ctx context.Context, r Request) (Writer, error) {
	return pprofWriter(r.Profile(ctx))
}

func preparePprofDiff(ctx context.Context, d *analysis.Diff) (Writer, error) {
	return pprofWriter(d.Profile(ctx))
}

func prepareFolded(ctx context.Context, r Request) (Writer, error) {
	p, err := r.Profile(ctx)
	return writerOf(folded.Write, p), err
}

func prepareFlameGraph(ctx context.Context, r Request) (Writer, error) {
	calls, err := r.CallTree(ctx)
	return writerOf(svg.Write, calls), err
}

func prepareFlameGraphDiff(_ context.Context, d *analysis.Diff) (Writer, error) {
	return writerOf(svg.WriteDiff, d), nil
}

package exporter

import (
	"context"
	"io"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/formats/folded"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/question"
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

// warn tells of the caveats of a merged profile that came with err, and returns the error to pass on.
func (r Request) warn(ctx context.Context, kind store.Kind, t store.ValueType, total int64, err error) error {
	caveats, err := question.WarnOfCaveats(ctx, r.Source, analysis.MeasureOf(kind, t), total, err)
	r.adviseSummaries(caveats.Basis)
	return err
}

// profile returns the merged profile, having warned of its caveats.
func (r Request) profile(ctx context.Context) (*store.Profile, error) {
	p, err := r.Profile(ctx)
	if p == nil {
		return nil, r.warn(ctx, "", store.ValueType{}, 0, err)
	}
	column, total := p.DefaultIndex(), int64(0)
	for _, s := range p.Samples {
		total += s.Values[column]
	}
	if err = r.warn(ctx, p.Kind, p.Types[column], total, err); analysis.Failed(err) {
		return nil, err
	}
	return p, err
}

func preparePprof(ctx context.Context, r Request) (Writer, error) {
	return pprofWriter(r.profile(ctx))
}

func preparePprofDiff(ctx context.Context, d *analysis.Diff) (Writer, error) {
	return pprofWriter(d.Profile(ctx))
}

func prepareFolded(ctx context.Context, r Request) (Writer, error) {
	p, err := r.profile(ctx)
	return writerOf(folded.Write, p), err
}

func prepareFlameGraph(ctx context.Context, r Request) (Writer, error) {
	r.Source = r.ForPaths()
	calls, err := r.CallTree(ctx)
	if calls == nil {
		return nil, r.warn(ctx, "", store.ValueType{}, 0, err)
	}
	if err = r.warn(ctx, calls.Kind, calls.Type, calls.Total, err); analysis.Failed(err) {
		return nil, err
	}
	return writerOf(svg.Write, calls), err
}

func prepareFlameGraphDiff(ctx context.Context, d *analysis.Diff) (Writer, error) {
	if err := d.ReadPaths(ctx); err != nil {
		return nil, err
	}
	return writerOf(svg.WriteDiff, d), nil
}

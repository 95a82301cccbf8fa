package exporter

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/store"
)

// prepareLines streams, so all that it can check first is that some session is selected.
func prepareLines(ctx context.Context, r Request) (Writer, error) {
	sessions, err := analysis.Collect(r.View.Sessions(ctx, r.Query))
	if analysis.Failed(err) {
		return nil, err
	} else if len(sessions) == 0 {
		return nil, errors.Join(store.ErrNoData, err)
	}
	return func(w io.Writer) error { return writeLines(ctx, r, w) }, nil
}

func writeLines(ctx context.Context, r Request, w io.Writer) error {
	out := bufio.NewWriter(w)
	view, lines, run := r.View, jsonl.NewWriter(out), &analysis.Outcome{}
	untyped := r.Query
	untyped.Type = "" // it names a value, and not a marker or a counter
	var snapshots bool
	analysis.Each(run, view.Profiles(ctx, r.Query), func(p store.StoredProfile) error {
		lacks, err := writeProfile(lines, p)
		snapshots = snapshots || lacks
		return err
	})
	analysis.Each(run, view.Samples(ctx, r.Query), lines.Sample)
	analysis.Each(run, view.Markers(ctx, untyped), func(m store.Marker) error {
		if r.Redact {
			m = redact(m)
		}
		return lines.Marker(m)
	})
	analysis.Each(run, view.Counters(ctx, untyped), lines.Counter)
	analysis.Each(run, view.Pauses(ctx, untyped), lines.Pause)
	analysis.Each(run, view.Overheads(ctx, untyped), lines.Overhead)
	if snapshots {
		r.Warnf("jsonl has no snapshots, so heap in use and goroutines are left out; the pprof format has them")
	}
	return cmp.Or(run.Failure, out.Flush(), run.Partial)
}

// writeProfile writes a profile's rates as samples at its time, and reports whether it had
// other types.
func writeProfile(lines *jsonl.Writer, p store.StoredProfile) (lacks bool, err error) {
	sampling := &store.Sampling{Kind: p.Kind, DefaultType: p.DefaultType}
	var columns []int
	for i, t := range p.Types {
		if t.Mode == store.Rate {
			sampling.Types, columns = append(sampling.Types, t), append(columns, i)
		}
	}
	for _, s := range p.Samples {
		timed, counts := store.TimedSample{Origin: p.Origin, Sampling: sampling, Time: p.Time, Stack: s.Stack, Labels: s.Labels}, false
		for _, i := range columns {
			timed.Values, counts = append(timed.Values, s.Values[i]), counts || s.Values[i] != 0
		}
		if counts && err == nil {
			err = lines.Sample(timed)
		}
	}
	return len(columns) < len(p.Types), err
}
